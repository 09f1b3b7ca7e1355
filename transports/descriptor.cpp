#include "transports/descriptor.h"

#include <stdexcept>
#include <vector>

namespace collbench {

const TransportDescriptor* parse_transport(std::string_view word) {
  std::vector<Spelling> names = {{name_of(nullptr)}};
  for (const TransportDescriptor* transport : transports()) names.push_back({transport->name});
  const std::size_t row = find_spelling(names, word, "transport");
  return row == 0 ? nullptr : transports()[row - 1];
}

std::string_view name_of(const TransportDescriptor* transport) {
  return transport != nullptr ? transport->name : "auto";
}

std::pair<const TransportDescriptor*, const TransportOption*> find_transport_option(
    std::string_view name) {
  for (const TransportDescriptor* transport : transports()) {
    for (const TransportOption& option : transport->options) {
      if (option.name == name) return {transport, &option};
    }
  }
  throw std::logic_error("no transport has the option " + quote(name));
}

void set_transport_option(TransportOptions& options, std::string_view name,
                          std::string_view value) {
  const TransportOption& option = *find_transport_option(name).second;
  const std::string key(name);
  options[key] = value;
  if (option.choices.empty()) return;
  const std::size_t row = find_spelling(option.choices, value, "--" + key);
  options[key] = option.choices[row].name;
  if (row == 0 && option.first_choice_is_unset) options.erase(key);
}

}  // namespace collbench
