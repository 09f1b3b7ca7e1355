#include "kernels/elements/op.h"

#include <array>

#include "base/names.h"

namespace collbench {
namespace {

constexpr auto kOpNames = std::to_array<Spelling>({
    {"sum", "add"},
    {"prod", "product mul multiply"},
    {"min", "minimum"},
    {"max", "maximum"},
    {"avg", "mean average"},
});

}  // namespace

std::string_view name_of(Op op) { return name_in(kOpNames, op); }
Op parse_op(std::string_view word) { return parse_name<Op>(kOpNames, word, "operator"); }
std::vector<Op> all_ops() { return all_in<Op>(kOpNames); }

}  // namespace collbench
