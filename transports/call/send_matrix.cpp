#include "transports/call/send_matrix.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"

namespace collbench {

SendMatrix::SendMatrix(std::vector<std::uint64_t> counts)
    : members_(static_cast<int>(std::lround(std::sqrt(counts.size())))),
      counts_(std::move(counts)),
      sent_offsets_(counts_.size()),
      received_offsets_(counts_.size()) {
  for (int from = 0; from < members_; ++from) {
    for (int to = 0; to < members_; ++to) {
      const std::size_t own = cell(from, to);
      if (to > 0) sent_offsets_[own] = sent_offset(from, to - 1) + count(from, to - 1);
      if (from > 0) received_offsets_[own] = received_offset(from - 1, to) + count(from - 1, to);
      longest_block_ = std::max(longest_block_, count(from, to));
      crosses_link_ |= from != to && count(from, to) > 0;
    }
  }
  for (int member = 0; member < members_; ++member)
    largest_buffer_ = std::max({largest_buffer_, sent_by(member), received_by(member)});
  label_ = shortened(text(), members_);
}

std::size_t SendMatrix::sent_by(int member) const {
  return sent_offset(member, members_ - 1) + count(member, members_ - 1);
}

std::size_t SendMatrix::received_by(int member) const {
  return received_offset(members_ - 1, member) + count(members_ - 1, member);
}

std::string SendMatrix::text() const {
  std::string cells;
  for (std::size_t i = 0; i < counts_.size(); ++i)
    cells += (i == 0 ? "" : i % members_ == 0 ? ";" : ",") + std::to_string(counts_[i]);
  return cells;
}

SendMatrix SendMatrix::transposed() const {
  std::vector<std::uint64_t> counts;
  for (int to = 0; to < members_; ++to) {
    for (int from = 0; from < members_; ++from) counts.push_back(count(from, to));
  }
  return SendMatrix(std::move(counts));
}

SendMatrix SendMatrix::scaled_to(std::size_t elements) const {
  std::vector<std::uint64_t> counts = counts_;
  for (std::uint64_t& own : counts) {
    own = static_cast<std::uint64_t>(static_cast<long double>(own) * elements /
                                     std::max<std::size_t>(largest_buffer_, 1));
  }
  return SendMatrix(std::move(counts));
}

}  // namespace collbench
