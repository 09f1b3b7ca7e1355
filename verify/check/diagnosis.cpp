#include "verify/check/diagnosis.h"

#include <fmt/format.h>

#include "kernels/base/text.h"

namespace collbench {

DataError diagnose(const Fault& fault, const Scene& scene) {
  const auto& [round, segment, expected, mismatch] = fault;
  const DataType dtype = scene.call.dtype;
  std::uint64_t actual = 0;
  scene.device.read(std::as_writable_bytes(std::span(&actual, 1)).first(size_of(dtype)),
                    expected.data + mismatch.first * size_of(dtype));
  const std::uint64_t index = expected.first + mismatch.first;

  const SlotLayout& layout = scene.slots.layout();
  const std::size_t start = (segment.of_input ? layout.input : layout.output).offset;
  DataError error{
      .rank = scene.rank,
      .host = scene.host,
      .call = round,
      .buffer = segment.of_input ? "input" : "output",
      .index = static_cast<std::int64_t>(segment.place.offset + mismatch.first - start),
      .last_index = static_cast<std::int64_t>(segment.place.offset + mismatch.last - start),
      .wrong = mismatch.wrong,
      .expected = element_text(dtype, expected.pattern.element(index)),
      .actual = element_text(dtype, actual)};
  if (segment.after != Segment::After::kFlow) {
    error.kind =
        segment.before == Segment::Before::kInput ? ErrorKind::kInputChanged : ErrorKind::kOverrun;
  } else if (actual == expected.pattern.poisoned().element(index)) {
    error.kind = ErrorKind::kUnwritten;
  }
  error.message =
      fmt::format("rank {} on {}: {} in call {}: {} wrong; {}[{}] is {}, expected {}", error.rank,
                  error.host, name_of(error.kind), round, counted(error.wrong, "element"),
                  error.buffer, error.index, error.actual, error.expected);
  return error;
}

}  // namespace collbench
