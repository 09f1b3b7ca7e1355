#include <algorithm>
#include <cmath>
#include <cstring>
#include <thread>

#include "base/hash.h"
#include "transports/call/flows.h"
#include "transports/faults/injection.h"

namespace collbench {
namespace {

using Bytes = std::vector<std::byte>;
using Kind = Injection::Kind;

/// Where cancellation has left the last place worth least.
std::size_t smallest_element(const Bytes& bytes, DataType dtype) {
  const std::size_t size = size_of(dtype);
  const auto magnitude = [&](std::size_t at) {
    return std::abs(decode(dtype, element_at(&bytes[at], size)));
  };
  std::size_t smallest = 0;
  for (std::size_t at = 0; at < bytes.size(); at += size) {
    if (magnitude(at) < magnitude(smallest)) smallest = at;
  }
  return smallest;
}

void drop_low_bits(Bytes& bytes, DataType dtype) {
  const int dropped = (format_of(dtype).mantissa + 1) / 2;
  for (std::size_t at = 0; at < bytes.size(); at += size_of(dtype)) {
    const std::uint64_t bits = element_at(&bytes[at], size_of(dtype)) >> dropped << dropped;
    std::memcpy(&bytes[at], &bits, size_of(dtype));
  }
}

class FaultyOperation final : public Operation {
 public:
  FaultyOperation(const Injection& injection, Communicator& group, Device& device, const Call& call,
                  std::span<const int> ranks, int position)
      : injection_(injection),
        group_(group),
        device_(device),
        call_(call),
        is_victim_(ranks[position] == injection.rank),
        right_(group.prepare(call)) {
    const BufferShape shape = buffer_shape(call, position);
    input_bytes_ = shape.input.count * size_of(call.dtype);
    output_bytes_ = shape.output.count * size_of(call.dtype);
    const std::size_t victim = std::ranges::find(ranks, injection.rank) - ranks.begin();
    const bool from_root = call.traits().rooted == Rooted::kInput;
    const std::size_t sender =
        call.source_of(static_cast<int>(victim)).value_or((victim + 1) % ranks.size());
    is_source_ =
        ranks[position] == injection.source.value_or(ranks[from_root ? call.root : sender]);
    if (injection.kind != Kind::kWrongOp) return;
    Call other = call;
    other.op = call.op == Op::kMax ? Op::kMin : Op::kMax;
    wrong_ = group.prepare(other);
  }

  void start(Buffers buffers) override {
    const std::uint64_t number = calls_++;
    const bool now = injection_.call.value_or(number) == number;
    if (injection_.kind == Kind::kSlow) {
      right_->start(buffers);
      if (!now || !is_victim_) return;
      // On a GPU the call is only queued, and would run during the delay.
      group_.wait();
      std::this_thread::sleep_for(injection_.delay);
      return;
    }
    const Bytes before = read(buffers.output, output_bytes_);
    const Bytes other = now ? other_result(buffers) : Bytes{};
    Bytes result = run(*right_, buffers);
    if (now && is_victim_) spoil(buffers, other.empty() ? result : other, before);
    previous_ = std::move(result);
  }

 private:
  Bytes read(const std::byte* data, std::size_t count) {
    Bytes bytes(count);
    device_.read(bytes, data);
    return bytes;
  }

  Bytes run(Operation& operation, Buffers buffers) {
    operation.start(buffers);
    group_.wait();
    return read(buffers.output, output_bytes_);
  }

  /// Some wrong answers take a call of their own by the whole group, which is then undone.
  Bytes other_result(Buffers buffers) {
    const bool drops = injection_.kind == Kind::kMissingContribution;
    const bool doubles = injection_.kind == Kind::kDoubledContribution;
    if (!drops && !doubles && !wrong_) return {};
    const Bytes input = read(buffers.input, input_bytes_);
    std::byte* const in = buffers.input;
    if (is_source_ && drops) device_.zero({in, input_bytes_});
    if (is_source_ && doubles)
      device_.reducer().reduce(
          {call_.dtype, Op::kSum, in, in, in, input_bytes_ / size_of(call_.dtype)});
    Bytes result = run(wrong_ ? *wrong_ : *right_, buffers);
    device_.write(in, input);
    return result;
  }

  void flip(std::byte* data) {
    Bytes byte = read(data, 1);
    byte[0] ^= std::byte{1};
    device_.write(data, byte);
  }

  void spoil(Buffers buffers, Bytes result, const Bytes& before) {
    const std::size_t size = size_of(call_.dtype);
    const std::size_t middle = result.size() / size / 2 * size;
    const Kind kind = injection_.kind;
    if (kind == Kind::kOverrun) return flip(buffers.output + output_bytes_);
    if (kind == Kind::kInputChanged && input_bytes_ > 0) return flip(buffers.input);
    if (result.empty()) return;
    if (kind == Kind::kUnwritten) result = before;
    if (kind == Kind::kStale && !previous_.empty()) result = previous_;
    if (kind == Kind::kMisplaced)
      std::rotate(result.data(), &result[middle], result.data() + result.size());
    if (kind == Kind::kPrecision) drop_low_bits(result, call_.dtype);
    // A high bit, which no tolerance forgives.
    if (kind == Kind::kBitFlip) result[middle + size - 1] ^= std::byte{0x40};
    if (kind == Kind::kReplicasDiffer)
      result[smallest_element(result, call_.dtype)] ^= std::byte{1};
    for (std::size_t at = 0; kind == Kind::kUnexplained && at < result.size(); ++at)
      result[at] = static_cast<std::byte>(derive(calls_, at));
    device_.write(buffers.output, result);
  }

  Injection injection_;
  Communicator& group_;
  Device& device_;
  Call call_;
  bool is_victim_;
  bool is_source_ = false;
  std::unique_ptr<Operation> right_;
  std::unique_ptr<Operation> wrong_;
  std::size_t input_bytes_ = 0;
  std::size_t output_bytes_ = 0;
  std::uint64_t calls_ = 0;
  Bytes previous_;
};

}  // namespace

std::unique_ptr<Operation> prepare_with_fault(const Injection& injection, Communicator& group,
                                              Device& device, const Call& call,
                                              std::span<const int> ranks, int position) {
  return std::make_unique<FaultyOperation>(injection, group, device, call, ranks, position);
}

}  // namespace collbench
