#include "verify/plan/reshard.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"

namespace collbench {
namespace {

bool leads_to(const std::vector<int>& axes, const std::vector<int>& wanted) {
  return std::ranges::mismatch(axes, wanted).in1 == axes.end();
}

bool uses(const Layout& layout, int axis) {
  return std::ranges::any_of(layout,
                             [&](auto& axes) { return std::ranges::count(axes, axis) > 0; });
}

}  // namespace

Reshard::Reshard(Mesh mesh, Shape global, std::string_view from, std::string_view to)
    : mesh_(std::move(mesh)),
      global_(std::move(global)),
      from_(parse_layout(from, "--from")),
      to_(parse_layout(to, "--to")) {
  plan();
}

Layout Reshard::parse_layout(std::string_view text, std::string_view option) const {
  const std::vector<std::string_view> entries = split(text, ',');
  if (entries.size() != global_.size()) {
    throw UsageError("{} needs an entry for each of the {} of {}, such as x or _; got {}", option,
                     counted(global_.size(), "dimension"), shape_text(global_), quote(text));
  }
  Layout layout(global_.size());
  for (std::size_t dim = 0; dim < layout.size(); ++dim) {
    if (entries[dim] == "_" || entries[dim] == "None") continue;
    std::size_t shards = 1;
    for (const std::string_view name : split(entries[dim], '+')) {
      const int axis = mesh_.axis(name, option);
      if (uses(layout, axis)) throw UsageError("{}: axis {} is used twice", option, name);
      layout[dim].push_back(axis);
      shards *= mesh_.sizes[axis];
    }
    if (global_[dim] % shards == 0) continue;
    throw UsageError("{}: dimension {} of {} does not divide into {} equal shards", option, dim,
                     shape_text(global_), shards);
  }
  return layout;
}

std::string Reshard::mesh_text() const {
  std::vector<std::string> axes;
  for (std::size_t axis = 0; axis < mesh_.names.size(); ++axis)
    axes.push_back(fmt::format("{}={}", mesh_.names[axis], mesh_.sizes[axis]));
  return fmt::format("{}", fmt::join(axes, ","));
}

std::string Reshard::text_of(const Layout& layout) const {
  std::vector<std::string> entries;
  for (const std::vector<int>& axes : layout) {
    std::string& entry = entries.emplace_back(axes.empty() ? "_" : "");
    for (const int axis : axes) entry += (entry.empty() ? "" : "+") + mesh_.names[axis];
  }
  return fmt::format("{}", fmt::join(entries, ","));
}

Shape Reshard::shard_shape(const Layout& layout) const {
  Shape shape = global_;
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    for (const int axis : layout[dim]) shape[dim] /= mesh_.sizes[axis];
  }
  return shape;
}

Corner Reshard::corner_of(const Layout& layout, int rank) const {
  std::vector<int> coordinates(mesh_.sizes.size());
  for (std::size_t axis = coordinates.size(); axis-- > 0; rank /= mesh_.sizes[axis])
    coordinates[axis] = rank % mesh_.sizes[axis];
  const Shape shape = shard_shape(layout);
  Corner corner{global_};
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    std::size_t shard = 0;
    for (const int axis : layout[dim]) shard = shard * mesh_.sizes[axis] + coordinates[axis];
    corner.origin[dim] = shard * shape[dim];
  }
  return corner;
}

Flow Reshard::shard_of(const Layout& layout, int rank) const {
  const Shape shape = shard_shape(layout);
  Flow flow = box_flow({shape}, corner_of(layout, rank), shape);
  flow.source = Flow::Source::kMember;
  return flow;
}

std::size_t Reshard::largest_shard() const {
  return std::max(elements_before(shard_shape(from_)), elements_before(shard_shape(to_)));
}

double Reshard::bus_factor() const {
  double moved = 0;
  for (const AxisMove& move : moves_) {
    if (!move.collective) continue;
    const int members = move.partition->largest;
    moved += static_cast<double>(move.count * members) *
             collbench::bus_factor(*move.collective, members);
  }
  return moved / static_cast<double>(largest_shard());
}

/// Takes an axis off one dimension, puts it onto another, or both.
void Reshard::move_axis(Layout& layout, int axis, std::optional<std::size_t> off,
                        std::optional<std::size_t> onto) {
  AxisMove move{layout,
                {shard_shape(layout), onto.value_or(0), off.value_or(0)},
                std::make_shared<Partition>(mesh_.groups_along(std::vector{axis}), mesh_.ranks())};
  move.count = elements_before(move.form.shape) / (onto ? mesh_.sizes[axis] : 1);
  if (off) {
    move.collective = onto ? Collective::kAllToAll : Collective::kAllGather;
    layout[*off].pop_back();
  }
  if (onto) layout[*onto].push_back(axis);
  route_ += fmt::format("{}{} over {}", route_.empty() ? "" : ", then ",
                        off ? name_of(*move.collective) : "slice", mesh_.names[axis]);
  moves_.push_back(std::move(move));
}

// Only a dimension's finest axis can come or go. Slices go first, as they shrink what must travel,
// and gathers last.
void Reshard::plan() {
  for (Layout layout = from_; layout != to_;) {
    struct Move {
      int axis;
      std::optional<std::size_t> off, onto;
    };
    std::vector<Move> moves;
    for (std::size_t dim = 0; dim < layout.size(); ++dim) {
      if (!leads_to(layout[dim], to_[dim])) moves.push_back({layout[dim].back(), dim, {}});
    }
    for (std::size_t dim = 0; dim < layout.size(); ++dim) {
      if (!leads_to(layout[dim], to_[dim]) || layout[dim] == to_[dim]) continue;
      const int wanted = to_[dim][layout[dim].size()];
      if (!uses(layout, wanted)) moves.push_back({wanted, {}, dim});
      if (const auto move = std::ranges::find(moves, wanted, &Move::axis); move != moves.end())
        move->onto = dim;
    }
    const Move best = std::ranges::min(moves, {}, [](const Move& move) {
      return !move.off ? 0 : move.onto ? 1 : 2;
    });
    move_axis(layout, best.axis, best.off, best.onto);
  }
  if (!moves_.empty()) return;
  const auto alone =
      std::make_shared<Partition>(mesh_.groups_along(std::vector<int>{}), mesh_.ranks());
  moves_.push_back({from_, {shard_shape(from_)}, alone, std::nullopt, largest_shard()});
  route_ = "a local copy";
}

}  // namespace collbench
