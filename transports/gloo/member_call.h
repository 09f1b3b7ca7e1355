#pragma once

#include <gloo/context.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "transports/communicator.h"

namespace collbench::gloo {

/// What collbench adds to Gloo's calls; empty if nothing.
std::string own_work_in(const Call& call);

/// One member's part of a call, by the algorithm that PyTorch's ProcessGroupGloo uses for it.
class MemberCall {
 public:
  /// What one making of the call has to itself.
  struct Resources {
    const std::shared_ptr<::gloo::Context>& context;
    std::uint32_t tag;   ///< The same on all members.
    std::byte* scratch;  ///< Of `scratch_bytes`.
  };

  MemberCall(Call call, int position);

  std::size_t scratch_bytes() const { return scratch_bytes_; }

  /// Blocks until this member's part is done. Several threads may be in it at once.
  void run(Buffers buffers, const Resources& with) const;

 private:
  template <typename Options>
  Options reduction(std::byte* in, std::byte* out, const Resources& with) const;
  void finish_average(std::byte* sums) const;

  void all_reduce(Buffers buffers, const Resources& with) const;
  void reduce(Buffers buffers, const Resources& with) const;
  void reduce_scatter(Buffers buffers, const Resources& with) const;
  void broadcast(Buffers buffers, const Resources& with) const;
  void all_gather(Buffers buffers, const Resources& with) const;
  void all_gather_v(Buffers buffers, const Resources& with) const;
  void gather(Buffers buffers, const Resources& with) const;
  void scatter(Buffers buffers, const Resources& with) const;
  void all_to_all(Buffers buffers, const Resources& with) const;
  void all_to_all_v(Buffers buffers, const Resources& with) const;
  void permute(Buffers buffers, const Resources& with) const;

  Call call_;
  int position_;
  bool is_root_;
  std::size_t block_bytes_;
  std::size_t scratch_bytes_ = 0;
  std::function<void(void*, const void*, const void*, std::size_t)> combine_;
  /// Of a ragged call, in bytes for each peer.
  std::vector<std::int64_t> sent_;
  std::vector<std::int64_t> received_;
};

}  // namespace collbench::gloo
