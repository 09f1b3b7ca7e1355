#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "reports/records/report.h"
#include "transports/call/call.h"
#include "transports/groups/groups.h"
#include "transports/groups/pairs.h"

namespace collbench {

/// What the inputs hold.
enum class Data : std::uint8_t { kOrdinal, kRank };

std::string_view name_of(Data data);
Data parse_data(std::string_view word);

constexpr double kDefaultSkew = 0.5;

/// A grouping, with what cases need to know of it.
struct Partition {
  explicit Partition(Grouping grouping, int world_size);

  struct Place {
    int group = -1;  ///< Negative for a rank that is in none.
    int position = 0;
  };

  Grouping groups;
  std::vector<Place> places;  ///< By rank.
  int smallest = 0;
  int largest = 0;
  std::string label;  ///< For ids. Empty for the whole world in its own order.
};

/// One row of the table, as plain values.
struct Case {
  Collective collective = Collective::kBarrier;
  std::shared_ptr<const Partition> partition = {};
  DataType dtype = DataType::kFloat32;
  Op op = Op::kSum;
  int root = 0;
  Pairing pairing = {};
  double skew = kDefaultSkew;
  std::size_t offset = 0;
  Data data = Data::kOrdinal;
  bool in_place = false;
  std::size_t count = 0;    ///< As in Call.
  std::uint64_t bytes = 0;  ///< Of the larger of a rank's two buffers.

  const Traits& traits() const { return traits_of(collective); }
  Call call_for(int members) const;
  Qualifiers qualifiers() const;
  std::string id() const;

  /// A result with only the fields that say which case it is.
  Result blank_result() const;
};

}  // namespace collbench
