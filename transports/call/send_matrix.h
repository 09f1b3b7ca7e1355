#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace collbench {

constexpr int kLargestMatrixGroup = 2048;

/// The elements that each member of an all-to-all sends to each. Blocks lie in the order of the
/// peers, with no gaps.
class SendMatrix {
 public:
  /// `counts` is square, with a row for each sender.
  explicit SendMatrix(std::vector<std::uint64_t> counts);

  int members() const { return members_; }
  std::size_t count(int from, int to) const { return counts_[cell(from, to)]; }
  std::size_t sent_offset(int from, int to) const { return sent_offsets_[cell(from, to)]; }
  std::size_t received_offset(int from, int to) const { return received_offsets_[cell(from, to)]; }

  std::size_t sent_by(int member) const;
  std::size_t received_by(int member) const;
  std::size_t longest_block() const { return longest_block_; }
  /// The most that any member sends or receives.
  std::size_t largest_buffer() const { return largest_buffer_; }
  bool crosses_link() const { return crosses_link_; }

  /// "1,2;3,4", and the form of it that stands in an id.
  std::string text() const;
  const std::string& label() const { return label_; }

  SendMatrix transposed() const;
  /// In the same proportions, with a largest buffer of at most `elements`.
  SendMatrix scaled_to(std::size_t elements) const;

 private:
  std::size_t cell(int from, int to) const {
    return static_cast<std::size_t>(from) * members_ + to;
  }

  int members_;
  std::vector<std::uint64_t> counts_;
  std::vector<std::size_t> sent_offsets_;
  std::vector<std::size_t> received_offsets_;
  std::size_t longest_block_ = 0;
  std::size_t largest_buffer_ = 0;
  bool crosses_link_ = false;
  std::string label_;
};

}  // namespace collbench
