#include "tests/standin/cuda_runtime.h"

#include <fmt/format.h>

#include <unistd.h>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

struct CUstream_st {
  int device;
  std::deque<std::function<void()>> queue = {};
  bool was_queried = false;
};

struct CUevent_st {
  int device;
  std::optional<std::chrono::steady_clock::time_point> time = {};
};

namespace standin {
namespace {

struct Thread {
  int device = 0;
  std::set<cudaStream_t> streams;
};

Thread& this_thread() {
  thread_local Thread state;
  return state;
}

struct Kernel {
  std::size_t argument_bytes;
  Grid run;
};

std::map<const void*, Kernel>& kernels() {
  static std::map<const void*, Kernel> registered;
  return registered;
}

std::vector<char> copy_of(const void* data, std::size_t bytes) {
  return {static_cast<const char*>(data), static_cast<const char*>(data) + bytes};
}

}  // namespace

void expect(bool kept, std::string_view rule) {
  if (kept) return;
  fmt::print(stderr, "stand-in: a rule was broken: {}\n", rule);
  std::abort();
}

int setting(const char* name, int otherwise) {
  const char* const value = std::getenv(name);
  return value == nullptr ? otherwise : std::stoi(value);
}

int current_device() { return this_thread().device; }

int device_of(cudaStream_t stream) {
  expect(this_thread().streams.contains(stream), "a stream is live and is its thread's own");
  return stream->device;
}

void enqueue(cudaStream_t stream, std::function<void()> work) {
  expect(device_of(stream) == current_device(), "work goes to a stream of the current device");
  stream->queue.push_back(std::move(work));
}

void register_kernel(const void* kernel, std::size_t argument_bytes, Grid run) {
  kernels()[kernel] = {argument_bytes, std::move(run)};
}

}  // namespace standin

using standin::enqueue;
using standin::expect;
using standin::is_on;
using standin::this_thread;

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorNoDevice ? "no CUDA-capable device is detected" : "stand-in error";
}

cudaError_t cudaDriverGetVersion(int* driverVersion) {
  *driverVersion = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = standin::setting("STANDIN_GPUS", 8);
  return *count == 0 ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= standin::setting("STANDIN_GPUS", 8)) return cudaErrorInvalidDevice;
  this_thread().device = device;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int device) {
  *prop = {};
  fmt::format_to(prop->name, "stand-in GPU");
  gethostname(prop->uuid.bytes, 15);
  // As CUDA_VISIBLE_DEVICES would, this shows a process other GPUs under the same numbers.
  prop->uuid.bytes[15] = static_cast<char>(device + standin::setting("STANDIN_FIRST_GPU", 0));
  prop->pciBusID = device;
  prop->major = standin::setting("STANDIN_SM", 90) / 10;
  prop->minor = standin::setting("STANDIN_SM", 90) % 10;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned /*flags*/) {
  *pStream = new CUstream_st{this_thread().device};
  this_thread().streams.insert(*pStream);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const int device = standin::device_of(stream);
  if (stream->queue.empty()) return cudaSuccess;
  const standin::MemoryAccess access(device);
  for (; !stream->queue.empty(); stream->queue.pop_front()) stream->queue.front()();
  stream->was_queried = false;
  return cudaSuccess;
}

// Nothing is ever ready at the first asking.
cudaError_t cudaStreamQuery(cudaStream_t stream) {
  if (!stream->queue.empty() && !std::exchange(stream->was_queried, true)) return cudaErrorNotReady;
  return cudaStreamSynchronize(stream);
}

cudaError_t cudaDeviceSynchronize() {
  for (cudaStream_t stream : this_thread().streams) cudaStreamSynchronize(stream);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  cudaStreamSynchronize(stream);
  this_thread().streams.erase(stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  *event = new CUevent_st{this_thread().device};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  cudaDeviceSynchronize();
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  expect(event->device == standin::device_of(stream), "an event is recorded on its own device");
  event->time.reset();
  enqueue(stream, [event] { event->time = std::chrono::steady_clock::now(); });
  return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
  if (!start->time || !end->time) return cudaErrorNotReady;
  *ms = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (count == 0) return cudaSuccess;
  const int device = standin::device_of(stream);
  expect(is_on(device, dst, count) == (kind != cudaMemcpyDeviceToHost),
         "a copy's target fits its kind");
  expect(is_on(device, src, count) == (kind != cudaMemcpyHostToDevice),
         "a copy's source fits its kind");
  if (kind == cudaMemcpyHostToDevice) {
    enqueue(stream,
            [=, staged = standin::copy_of(src, count)] { std::memcpy(dst, staged.data(), count); });
  } else {
    enqueue(stream, [=] { std::memcpy(dst, src, count); });
  }
  return cudaSuccess;
}

cudaError_t cudaMemcpy2DAsync(void* dst, size_t dpitch, const void* src, size_t spitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  if (width > dpitch || width > spitch) return cudaErrorInvalidPitchValue;
  for (size_t row = 0; row < height; ++row) {
    cudaMemcpyAsync(static_cast<char*>(dst) + row * dpitch,
                    static_cast<const char*>(src) + row * spitch, width, kind, stream);
  }
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* devPtr, int value, size_t count, cudaStream_t stream) {
  expect(count == 0 || is_on(standin::device_of(stream), devPtr, count),
         "a memset is in device memory");
  enqueue(stream, [=] { std::memset(devPtr, value, count); });
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* /*attr*/, const void* func) {
  return standin::kernels().contains(func) ? cudaSuccess : cudaErrorInvalidDeviceFunction;
}

cudaError_t cudaLaunchKernel(const void* func, dim3 gridDim, dim3 blockDim, void** args,
                             size_t /*sharedMem*/, cudaStream_t stream) {
  if (gridDim.x == 0 || gridDim.x > 0x7FFFFFFF || blockDim.x == 0 || blockDim.x > 1024) {
    return cudaErrorInvalidConfiguration;
  }
  const standin::Kernel& kernel = standin::kernels().at(func);
  enqueue(stream, [=, &kernel, argument = standin::copy_of(args[0], kernel.argument_bytes)] {
    kernel.run(argument.data(), gridDim.x, blockDim.x);
  });
  return cudaSuccess;
}
