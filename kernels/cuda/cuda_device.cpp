#include "kernels/cuda/cuda_device.h"

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/clock.h"
#include "base/errors.h"
#include "base/text.h"
#include "kernels/cuda/kernels.h"

namespace collbench {
namespace {

void require(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  throw RunError(FailureSource::kDevice,
                 fmt::format("CUDA could not {}: {}", action, cudaGetErrorString(status)));
}

std::string version_text(int version) {
  return version == 0 ? "" : fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

std::string uuid_text(const cudaUUID_t& uuid) {
  std::string text = "GPU";
  for (int i = 0; i < 16; ++i) {
    const bool new_part = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
    text += fmt::format("{}{:02x}", new_part ? "-" : "", static_cast<unsigned char>(uuid.bytes[i]));
  }
  return text;
}

using OwnedStream = std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)>;
using OwnedEvent = std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)>;

OwnedStream open_stream(int index) {
  require(cudaSetDevice(index), fmt::format("use GPU {}", index));
  cudaStream_t stream = nullptr;
  require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  return {stream, cudaStreamDestroy};
}

class CudaDevice final : public Device, Reducer, GpuStream {
 public:
  explicit CudaDevice(int index)
      : index_(index),
        stream_(open_stream(index)),
        jobs_(allocate(kMostJobs * sizeof(cuda::RegionTask))),
        results_(allocate(kMostJobs * sizeof(Mismatch))) {
    // Made ahead, so that no event is created while the clock runs.
    while (events_.size() < 64) add_event();
    load_kernels();
  }

  DeviceInfo info() const override {
    cudaDeviceProp properties{};
    require(cudaGetDeviceProperties(&properties, index_), "describe the GPU");
    return {properties.name, uuid_text(properties.uuid),
            fmt::format("{:04x}:{:02x}:{:02x}.0", properties.pciDomainID, properties.pciBusID,
                        properties.pciDeviceID),
            index_, 10 * properties.major + properties.minor};
  }

  Reducer& reducer() override { return *this; }
  GpuStream* gpu() override { return this; }

  std::uint64_t available_bytes() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    require(cudaMemGetInfo(&free, &total), "measure free memory");
    return free;
  }

  // Long batches keep the GPU's queue full.
  std::uint64_t batch_bytes() const override { return std::uint64_t{512} << 20; }

  Buffer allocate(std::size_t bytes) override {
    void* data = nullptr;
    require(cudaMalloc(&data, bytes), "allocate " + readable_bytes(bytes));
    return {static_cast<std::byte*>(data), [](std::byte* start) { cudaFree(start); }};
  }

  void fill(std::span<const Region> regions) override {
    for (std::size_t done = 0; done < regions.size(); done += kMostJobs)
      sweep(cuda::fill_kernel(), regions.subspan(done, std::min(kMostJobs, regions.size() - done)));
  }

  std::vector<Mismatch> check(std::span<const Region> regions,
                              std::span<const Region> next) override {
    std::vector<Mismatch> found = sweep_for<Mismatch>(cuda::check_kernel(), regions);
    if (std::ranges::all_of(found, [](const Mismatch& m) { return m.wrong == 0; })) fill(next);
    return found;
  }

  std::vector<std::uint64_t> digest(std::span<const Region> regions) override {
    return sweep_for<std::uint64_t>(cuda::digest_kernel(), regions);
  }

  void reduce(const ReduceStep& step) override {
    reduce_many({step.dtype, step.op, std::array{step.a, step.b}, {&step.out, 1}, step.count, 1});
  }

  // Beyond what one launch takes, the first output holds the result so far.
  void reduce_many(const Reduction& reduction) override {
    const auto& [dtype, op, inputs, outputs, count, members] = reduction;
    constexpr std::size_t kMost = cuda::Mix::kMostBuffers;
    for (std::size_t taken = 0; taken < inputs.size();) {
      cuda::Mix mix{count};
      if (taken > 0) mix.inputs[mix.input_count++] = outputs.front();
      while (mix.input_count < kMost && taken < inputs.size())
        mix.inputs[mix.input_count++] = inputs[taken++];
      const bool is_last = taken == inputs.size();
      mix.divisor = is_last && op == Op::kAvg ? members : 1;
      mix.output_count = is_last ? std::min(outputs.size(), kMost) : 1;
      std::copy_n(outputs.begin(), mix.output_count, mix.outputs);
      launch(cuda::reduce_kernel(dtype, op), cuda::blocks_for(mix, size_of(dtype)), mix);
    }
    for (std::size_t i = kMost; i < outputs.size(); ++i)
      copy({outputs[i], count * size_of(dtype)}, outputs.front());
  }

  void copy(std::span<std::byte> to, const std::byte* from) override {
    require(cudaMemcpyAsync(to.data(), from, to.size(), cudaMemcpyDeviceToDevice, stream_.get()),
            "copy");
  }

  void copy_rows(const RowCopy& c) override {
    // A two-dimensional copy takes no pitch of 2 GiB or more.
    if (std::max(c.to_pitch, c.from_pitch) >> 31 != 0) {
      for (std::size_t row = 0; row < c.rows; ++row)
        copy({c.to + row * c.to_pitch, c.width}, c.from + row * c.from_pitch);
      return;
    }
    require(cudaMemcpy2DAsync(c.to, c.to_pitch, c.from, c.from_pitch, c.width, c.rows,
                              cudaMemcpyDeviceToDevice, stream_.get()),
            "copy rows");
  }

  void zero(std::span<std::byte> data) override {
    require(cudaMemsetAsync(data.data(), 0, data.size(), stream_.get()), "clear memory");
  }

  void read(std::span<std::byte> host, const std::byte* data) override {
    require(cudaMemcpyAsync(host.data(), data, host.size(), cudaMemcpyDeviceToHost, stream_.get()),
            "copy from the GPU");
    synchronize();
  }

  // The runtime stages pageable memory before it returns, so `host` need not outlive the call.
  void write(std::byte* data, std::span<const std::byte> host) override {
    require(cudaMemcpyAsync(data, host.data(), host.size(), cudaMemcpyHostToDevice, stream_.get()),
            "copy to the GPU");
  }

  // Other threads, and NCCL's own as it connects, must stay free to allocate meanwhile.
  std::function<void()> capture(const std::function<void()>& queue) override {
    require(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeThreadLocal),
            "begin a graph");
    queue();
    cudaGraph_t recorded = nullptr;
    require(cudaStreamEndCapture(stream_.get(), &recorded), "end a graph");
    const std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> graph(recorded,
                                                                         cudaGraphDestroy);
    cudaGraphExec_t ready = nullptr;
    require(cudaGraphInstantiateWithFlags(&ready, recorded, 0), "instantiate a graph");
    const std::shared_ptr<CUgraphExec_st> replay(ready, cudaGraphExecDestroy);
    require(cudaGraphUpload(ready, stream_.get()), "upload a graph");
    return
        [this, replay] { require(cudaGraphLaunch(replay.get(), stream_.get()), "launch a graph"); };
  }

  void enable_peer_access(int index) override {
    if (index == index_) return;
    const cudaError_t status = cudaDeviceEnablePeerAccess(index, 0);
    // Another rank on this GPU was first. The error would otherwise linger for NCCL or MPI to find.
    if (status == cudaErrorPeerAccessAlreadyEnabled) return static_cast<void>(cudaGetLastError());
    require(status, fmt::format("give GPU {} access to GPU {}", index_, index));
  }

  void mark() override {
    if (marked_ == events_.size()) add_event();
    require(cudaEventRecord(events_[marked_++].get(), stream_.get()), "record an event");
  }

  std::vector<Duration> take_marks() override {
    synchronize();
    std::vector<Duration> times;
    for (std::size_t i = 0; i < marked_; ++i) {
      float milliseconds = 0;
      require(cudaEventElapsedTime(&milliseconds, events_[0].get(), events_[i].get()),
              "read an event's time");
      times.emplace_back(std::llround(1e6 * milliseconds));
    }
    marked_ = 0;
    return times;
  }

  bool is_idle() override {
    const cudaError_t status = cudaStreamQuery(stream_.get());
    if (status != cudaErrorNotReady) require(status, "finish the queued work");
    return status == cudaSuccess;
  }

  void synchronize() override {
    require(cudaStreamSynchronize(stream_.get()), "finish the queued work");
  }

  void* handle() override { return stream_.get(); }

 private:
  static constexpr std::size_t kMostJobs = 256;

  void add_event() {
    cudaEvent_t event = nullptr;
    require(cudaEventCreate(&event), "create an event");
    events_.emplace_back(event, cudaEventDestroy);
  }

  /// Loading a kernel on first use waits for the whole GPU, which may by then be waiting for us in
  /// a collective. Loading now also finds a GPU that this build has no code for.
  static void load_kernels() {
    std::set kernels = {cuda::fill_kernel(), cuda::check_kernel(), cuda::digest_kernel()};
    for (const DataType dtype : all_values<DataType>()) {
      for (const Op op : all_values<Op>()) kernels.insert(cuda::reduce_kernel(dtype, op));
    }
    for (const void* kernel : kernels) {
      cudaFuncAttributes attributes{};
      require(cudaFuncGetAttributes(&attributes, kernel), "load collbench's kernels");
    }
  }

  template <typename Argument>
  void launch(const void* kernel, std::uint64_t blocks, Argument argument) {
    if (blocks == 0) return;
    std::array<void*, 1> arguments = {&argument};
    require(cudaLaunchKernel(kernel, dim3(static_cast<unsigned>(blocks)),
                             dim3(cuda::kThreadsPerBlock), arguments.data(), 0, stream_.get()),
            "launch a kernel");
  }

  void sweep(const void* kernel, std::span<const Region> regions) {
    std::vector<cuda::RegionTask> jobs;
    std::uint64_t blocks = 0;
    for (const Region& region : regions) {
      jobs.push_back({region, blocks});
      blocks += cuda::blocks_for(region);
    }
    write(jobs_.get(), std::as_bytes(std::span(jobs)));
    launch(kernel, blocks,
           cuda::TaskList{reinterpret_cast<const cuda::RegionTask*>(jobs_.get()), results_.get(),
                          static_cast<std::uint32_t>(jobs.size())});
  }

  /// For a kernel that adds to one result for each region.
  template <typename Result>
  std::vector<Result> sweep_for(const void* kernel, std::span<const Region> regions) {
    std::vector<Result> results(regions.size());
    for (std::size_t done = 0; done < regions.size(); done += kMostJobs) {
      const std::size_t count = std::min(kMostJobs, regions.size() - done);
      const auto bytes = std::as_writable_bytes(std::span(results).subspan(done, count));
      write(results_.get(), bytes);
      sweep(kernel, regions.subspan(done, count));
      read(bytes, results_.get());
    }
    return results;
  }

  int index_;
  OwnedStream stream_;
  Buffer jobs_;
  Buffer results_;
  std::vector<OwnedEvent> events_;
  std::size_t marked_ = 0;
};

}  // namespace

CudaStatus cuda_status() {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  CudaStatus status{0, "", version_text(CUDART_VERSION), version_text(driver)};
  const cudaError_t error = cudaGetDeviceCount(&status.gpus);
  if (error != cudaSuccess) status.gpus = 0;
  for (int gpu = 0; gpu < status.gpus; ++gpu) {
    cudaDeviceProp properties{};
    const bool answers = cudaGetDeviceProperties(&properties, gpu) == cudaSuccess;
    status.uuids.push_back(answers ? uuid_text(properties.uuid) : fmt::format("GPU {}", gpu));
  }
  status.is_software_problem =
      driver == 0 || error == cudaErrorInsufficientDriver || error == cudaErrorStubLibrary ||
      error == cudaErrorSystemDriverMismatch || error == cudaErrorCompatNotSupportedOnDevice;
  if (status.gpus > 0) return status;
  if (driver == 0) {
    status.problem = "no NVIDIA driver was found";
  } else if (error == cudaErrorInsufficientDriver) {
    status.problem = fmt::format("the NVIDIA driver supports CUDA {}, but this build needs {}",
                                 status.driver_version, status.runtime_version);
  } else {
    status.problem = cudaGetErrorString(error == cudaSuccess ? cudaErrorNoDevice : error);
  }
  return status;
}

std::unique_ptr<Device> open_cuda_device(int index) { return std::make_unique<CudaDevice>(index); }

}  // namespace collbench
