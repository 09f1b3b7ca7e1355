#include "kernels/bench/benchmarks.h"

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <array>
#include <functional>
#include <stdexcept>

#include "base/errors.h"
#include "base/text.h"
#include "kernels/pattern/values.h"

namespace collbench {
namespace {

using KernelWork = std::function<void()>;

class KernelBenchmarks {
 public:
  KernelBenchmarks(Device& device, DeviceKind kind, std::size_t bytes)
      : device_(device),
        bytes_(bytes),
        copy_passes_(kind == DeviceKind::kCuda ? 2 : 1),
        data_(device.allocate(bytes)),
        source_(device.allocate(bytes)),
        target_(device.allocate(bytes)) {
    for (const Buffer* buffer : {&data_, &source_, &target_})
      device_.fill(std::array{region(*buffer, moved_values(DataType::kFloat32, 0))});
  }

  void add_all() {
    add(
        "copy", copy_passes_, [] {}, [this] { copy(); });
    for (const DataType dtype : all_values<DataType>()) {
      const Pattern moved = moved_values(dtype, 1);
      add_sweeps(fmt::format("{}/moved", name_of(dtype)), moved, moved);
      for (const Op op : all_values<Op>()) {
        for (const int members : {2, 65536}) {
          if (why_unverifiable(dtype, op, members)) continue;
          const Draw draw{dtype, members, 1};
          add_sweeps(fmt::format("{}/{}/members:{}", name_of(dtype), name_of(op), members),
                     reduction_input(draw, op, 1), reduction_result(draw, op));
        }
        if (op != Op::kAvg) add_reduce(dtype, op);
      }
    }
  }

 private:
  Region region(const Buffer& buffer, const Pattern& pattern) const {
    return {buffer.get(), bytes_ / pattern.element_bytes, 0, pattern};
  }

  void copy() { device_.copy({target_.get(), bytes_}, source_.get()); }

  double seconds_for(const KernelWork& work) {
    device_.mark();
    work();
    device_.mark();
    return std::chrono::duration<double>(device_.take_marks().back()).count();
  }

  /// A copy runs between the iterations, so that `vs_copy` holds on a machine whose speed drifts.
  void add(const std::string& name, int passes, const KernelWork& set_up, const KernelWork& work) {
    const auto measure = [=, this](benchmark::State& state) {
      set_up();
      double own = 0;
      double copying = 0;
      while (state.KeepRunning()) {
        copying += seconds_for([this] { copy(); });
        const double seconds = seconds_for(work);
        state.SetIterationTime(seconds);
        own += seconds;
      }
      state.SetBytesProcessed(static_cast<std::int64_t>(state.iterations() * bytes_ * passes));
      state.counters["vs_copy"] = (passes / own) / (copy_passes_ / copying);
    };
    benchmark::RegisterBenchmark(name.c_str(), measure)
        ->UseManualTime()
        ->Unit(benchmark::kMillisecond);
  }

  void add_sweeps(const std::string& name, const Pattern& input, const Pattern& result) {
    const std::array filled = {region(data_, input)};
    const std::array checked = {region(data_, result)};
    add(
        "fill/" + name, 1, [] {}, [=, this] { device_.fill(filled); });
    add(
        "check/" + name, 1, [=, this] { device_.fill(checked); },
        [=, this] {
          if (device_.check(checked).front() != Mismatch{.examined = checked.front().count}) {
            throw std::runtime_error("check/" + name +
                                     " did not pass memory that it had just filled");
          }
        });
  }

  void add_reduce(DataType dtype, Op op) {
    const Draw draw{dtype, 2, 1};
    const std::array inputs = {region(data_, reduction_input(draw, op, 0)),
                               region(source_, reduction_input(draw, op, 1))};
    const ReduceStep step{dtype, op, target_.get(), data_.get(), source_.get(), inputs[0].count};
    add(
        fmt::format("reduce/{}/{}", name_of(dtype), name_of(op)), copy_passes_ == 2 ? 3 : 1,
        [=, this] { device_.fill(inputs); }, [=, this] { device_.reducer().reduce(step); });
  }

  Device& device_;
  std::size_t bytes_;
  /// By custom, a GPU's rate counts bytes read plus written, and memcpy's the bytes copied.
  int copy_passes_;
  Buffer data_;
  Buffer source_;
  Buffer target_;
};

}  // namespace

void run_kernel_benchmarks(Device& device, DeviceKind kind, std::size_t bytes,
                           std::vector<std::string> flags) {
  // Later flags win, so the user's override this default.
  flags.insert(flags.begin(), {"collbench kernels", "--benchmark_min_time=0.05"});
  std::vector<char*> arguments;
  arguments.reserve(flags.size());
  for (std::string& flag : flags) arguments.push_back(flag.data());
  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data());
  if (count > 1) throw UsageError("unknown option " + quote(arguments[1]));
  benchmark::AddCustomContext("device", device.info().name);

  KernelBenchmarks suite(device, kind, bytes);
  suite.add_all();
  const std::size_t matched = benchmark::RunSpecifiedBenchmarks();
  benchmark::ClearRegisteredBenchmarks();
  benchmark::Shutdown();
  if (matched == 0) throw UsageError("--benchmark_filter matches no benchmark");
}

}  // namespace collbench
