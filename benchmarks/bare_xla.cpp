// XLA's threshold: a float32 all_reduce on 2 devices from 64 KiB to 64 MiB, on one pair of buffers
// and with no checks. It prints each size's median, of the slower device's time for each call.
//
//   bare-xla PLUGIN ITERS WARMUP

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include "base/clock.h"
#include "kernels/host/host_device.h"
#include "transports/xla/client.h"

namespace {

using namespace collbench;

constexpr std::size_t kLargest = std::size_t{64} << 20;

std::string all_reduce_of(std::size_t count) {
  return fmt::format(R"(
func.func @main(%in: {0}, %out: {0} {{tf.aliasing_output = 0 : i32}}) -> {0} {{
  %sum = "stablehlo.all_reduce"(%in) ({{ ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %c = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %c : tensor<f32>
  }}) {{replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>}} : ({0}) -> {0}
  return %sum : {0}
}})",
                     fmt::format("tensor<{}xf32>", count));
}

/// Microseconds for each call, size after size.
std::vector<double> sweep(xla::Client& client, int rank, int iters, int warmup) {
  const std::unique_ptr<Device> host = open_host_device();
  const Buffer memory = host->allocate(2 * kLargest);
  std::fill_n(reinterpret_cast<float*>(memory.get()), 2 * kLargest / sizeof(float), 1.0F);
  std::vector<double> times;
  int launch_id = 0;
  // A sum of one element lines the ranks up, as a barrier does in the loop over MPI.
  const xla::Executable barrier = client.compile(all_reduce_of(1), {0, 1});
  const auto word = [&] {
    return client.to_device(rank, memory.get(), DataType::kFloat32, 1, false);
  };
  for (std::size_t bytes = 64 << 10; bytes <= kLargest; bytes *= 2) {
    const std::size_t count = bytes / sizeof(float);
    const xla::Executable executable = client.compile(all_reduce_of(count), {0, 1});
    const auto wrap = [&](const std::byte* data) {
      return client.to_device(rank, data, DataType::kFloat32, count, client.can_share(data));
    };
    const auto input = wrap(memory.get());
    auto output = wrap(memory.get() + kLargest);
    for (int call = -warmup; call < iters; ++call) {
      client.await(
          client.execute(rank, barrier, std::array{word().get(), word().get()}, 1, ++launch_id)
              .done);
      const auto start = Clock::now();
      xla::Execution execution =
          client.execute(rank, executable, std::array{input.get(), output.get()}, 1, ++launch_id);
      client.await(execution.done);
      const std::chrono::duration<double, std::micro> time = Clock::now() - start;
      if (call >= 0) times.push_back(time.count());
      output = std::move(execution.results.front());
    }
  }
  return times;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const int iters = std::stoi(argv[2]);
  const int warmup = std::stoi(argv[3]);
  xla::Client client(xla::find_plugin(argv[1]), 2);
  std::vector<double> others;
  std::thread other([&] { others = sweep(client, 1, iters, warmup); });
  std::vector<double> times = sweep(client, 0, iters, warmup);
  other.join();
  std::ranges::transform(times, others, times.begin(), std::ranges::max);
  std::size_t bytes = 64 << 10;
  for (auto first = times.begin(); first != times.end(); first += iters, bytes *= 2) {
    std::sort(first, first + iters);
    fmt::print("{} {}\n", bytes, (first[(iters - 1) / 2] + first[iters / 2]) / 2);
  }
}
