// The threshold: float32 MPI_Allreduce from 8 B to 64 MiB on one pair of buffers, with no checks.
// It times batches of up to 20 calls or 256 KiB, and prints each size's median.
//
//   bare-loop ITERS WARMUP [BYTES...]

#include <fmt/format.h>
#include <mpi.h>

#include <algorithm>
#include <string>
#include <vector>

namespace {

constexpr std::size_t kLargest = std::size_t{64} << 20;

/// The slowest rank's microseconds for one call.
double time_batch(const float* input, float* output, int count, int calls) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int call = 0; call < calls; ++call) {
    MPI_Allreduce(input, output, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  }
  double time = (MPI_Wtime() - start) * 1e6 / calls;
  MPI_Allreduce(MPI_IN_PLACE, &time, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return time;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const int iters = std::stoi(argv[1]);
  const int warmup = std::stoi(argv[2]);
  std::vector<std::size_t> sizes;
  for (int word = 3; word < argc; ++word)
    sizes.push_back(std::clamp<std::size_t>(std::stoull(argv[word]), sizeof(float), kLargest));
  for (std::size_t bytes = 8; argc == 3 && bytes <= kLargest; bytes *= 2) sizes.push_back(bytes);
  MPI_Init(nullptr, nullptr);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const std::vector<float> input(kLargest / sizeof(float), 1);
  std::vector<float> output(input.size());
  // Open MPI moves to a faster path after some messages, which collbench has by then exchanged.
  for (int i = 0; i < 50; ++i) MPI_Barrier(MPI_COMM_WORLD);
  for (const std::size_t bytes : sizes) {
    const auto count = static_cast<int>(bytes / sizeof(float));
    const auto longest = static_cast<int>(std::clamp<std::size_t>((256 << 10) / bytes, 1, 20));
    time_batch(input.data(), output.data(), count, warmup);
    std::vector<double> times;
    for (int left = iters; left > 0;) {
      const int batches = (left + longest - 1) / longest;
      const int calls = (left + batches - 1) / batches;
      times.push_back(time_batch(input.data(), output.data(), count, calls));
      left -= calls;
    }
    std::sort(times.begin(), times.end());
    const double median = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
    if (rank == 0) fmt::print("{} {}\n", bytes, median);
  }
  MPI_Finalize();
}
