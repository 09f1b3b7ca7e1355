// The threshold on Gloo: a float32 allreduce from 64 KiB to 64 MiB between two processes on
// loopback, on one pair of buffers, with no checks. It times batches of up to 256 KiB, and prints
// each size's median.
//
//   bare-gloo ITERS WARMUP EMPTY_FOLDER

#include <fmt/format.h>
#include <gloo/allreduce.h>
#include <gloo/barrier.h>
#include <gloo/math.h>
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/file_store.h>
#include <gloo/transport/tcp/device.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <string>
#include <vector>

namespace {

constexpr std::size_t kLargest = std::size_t{64} << 20;
using SharedContext = std::shared_ptr<gloo::Context>;
using Function = void (*)(void*, const void*, const void*, std::size_t);

SharedContext connect(int rank, const char* folder) {
  gloo::transport::tcp::attr attributes;
  attributes.hostname = "127.0.0.1";
  auto device = gloo::transport::tcp::CreateDevice(attributes);
  auto context = std::make_shared<gloo::rendezvous::Context>(rank, 2);
  const auto store = std::make_shared<gloo::rendezvous::FileStore>(folder);
#ifdef GLOO_SHARED_STORE
  context->connectFullMesh(store, device);
#else
  context->connectFullMesh(*store, device);
#endif
  return context;
}

void barrier(const SharedContext& context) {
  gloo::BarrierOptions options(context);
  gloo::barrier(options);
}

/// The slowest rank's microseconds for one call.
double time_batch(const SharedContext& context, float* input, float* output, std::size_t count,
                  int calls) {
  barrier(context);
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < calls; ++call) {
    gloo::AllreduceOptions options(context);
    options.setInput(input, count);
    options.setOutput(output, count);
    options.setReduceFunction(Function{gloo::sum<float>});
    gloo::allreduce(options);
  }
  const std::chrono::duration<double, std::micro> all = std::chrono::steady_clock::now() - start;
  double time = all.count() / calls;
  gloo::AllreduceOptions slowest(context);
  slowest.setOutput(&time, 1);
  slowest.setReduceFunction(Function{gloo::max<double>});
  gloo::allreduce(slowest);
  return time;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const int iters = std::stoi(argv[1]);
  const int warmup = std::stoi(argv[2]);
  const int rank = fork() == 0 ? 1 : 0;
  const SharedContext context = connect(rank, argv[3]);
  std::vector<float> input(kLargest / sizeof(float), 1);
  std::vector<float> output(input.size());
  for (std::size_t bytes = 64 << 10; bytes <= kLargest; bytes *= 2) {
    const std::size_t count = bytes / sizeof(float);
    const auto longest = static_cast<int>(std::max<std::size_t>((256 << 10) / bytes, 1));
    time_batch(context, input.data(), output.data(), count, warmup);
    std::vector<double> times;
    for (int done = 0; done < iters; done += longest)
      times.push_back(time_batch(context, input.data(), output.data(), count, longest));
    std::sort(times.begin(), times.end());
    const double median = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
    if (rank == 0) fmt::print("{} {}\n", bytes, median);
  }
  barrier(context);
  wait(nullptr);
}
