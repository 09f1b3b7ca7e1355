#include "transports/groups/mesh.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "transports/groups/iota.h"

namespace collbench {

Mesh Mesh::parse(std::string_view text) {
  Mesh mesh;
  for (const std::string_view entry : split(text, ',')) {
    const std::vector<std::string_view> parts = split(entry, '=');
    if (parts.size() != 2 || parts[0].empty())
      throw UsageError("--mesh: cannot read {}; the form is dp=2,tp=4", quote(entry));
    if (std::ranges::count(mesh.names, parts[0]) > 0)
      throw UsageError("--mesh: axis {} is named twice", quote(parts[0]));
    mesh.names.emplace_back(parts[0]);
    mesh.sizes.push_back(static_cast<int>(parse_whole(parts[1], "--mesh: a size", 1, kMostRanks)));
    checked_volume(mesh.sizes, "--mesh");
  }
  return mesh;
}

int Mesh::ranks() const { return checked_volume(sizes, "--mesh"); }

int Mesh::axis(std::string_view name, std::string_view option) const {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw UsageError("{}: the mesh has no axis {}; it has {}", option, quote(name),
                     fmt::join(names, ", "));
  }
  return static_cast<int>(found - names.begin());
}

Grouping Mesh::groups_along(const std::vector<int>& axes) const {
  std::vector<int> order;
  for (int other = 0; other < static_cast<int>(sizes.size()); ++other) {
    if (std::ranges::count(axes, other) == 0) order.push_back(other);
  }
  int members = 1;
  for (const int spanned : axes) {
    order.push_back(spanned);
    members *= sizes[spanned];
  }
  return transposed_groups(sizes, order, members);
}

Grouping Mesh::groups_along(std::string_view axes) const {
  std::vector<int> numbers;
  for (const std::string_view name : split(axes, ',')) {
    const int number = axis(name, "--axes");
    if (std::ranges::count(numbers, number) > 0)
      throw UsageError("--axes: {} is listed twice", quote(name));
    numbers.push_back(number);
  }
  return groups_along(numbers);
}

}  // namespace collbench
