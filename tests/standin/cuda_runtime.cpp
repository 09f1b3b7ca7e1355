#include "tests/standin/cuda_runtime.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <utility>
#include <vector>

struct CUstream_st {
  int device;
  std::deque<std::function<void()>> queue = {};
  bool was_queried = false;
  CUgraph_st* capture = nullptr;
};

struct CUgraph_st {
  std::vector<std::function<void()>> work;
};

struct CUgraphExec_st : CUgraph_st {};

struct CUevent_st {
  int device;
  std::optional<std::chrono::steady_clock::time_point> time = {};
};

namespace standin {
namespace {

struct Thread {
  int device = 0;
  std::set<cudaStream_t> streams;
  std::set<int> peers;
  int graphs = 0;
  bool is_promised = false;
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

void reach(std::string_view step) {
  const auto is_listed_in = [&](const char* name) {
    const char* const steps = std::getenv(name);
    return steps != nullptr &&
           fmt::format(",{},", steps).find(fmt::format(",{},", step)) != std::string::npos;
  };
  if (setting("STANDIN_ONLY_GPU", current_device()) != current_device()) return;
  if (is_listed_in("STANDIN_SLOW"))
    std::this_thread::sleep_for(std::chrono::milliseconds(setting("STANDIN_SLOW_MS", 0)));
  if (is_listed_in("STANDIN_STOPS")) std::raise(SIGSTOP);
  if (is_listed_in("STANDIN_EXITS")) std::exit(0);
}

int current_device() { return this_thread().device; }

int device_of(cudaStream_t stream) {
  expect(this_thread().streams.contains(stream), "a stream is live and is its thread's own");
  return stream->device;
}

void enqueue(cudaStream_t stream, std::function<void()> work) {
  expect(device_of(stream) == current_device(), "work goes to a stream of the current device");
  expect(!this_thread().is_promised,
         "a stream is left alone while a non-blocking call is in progress");
  if (stream->capture != nullptr) return stream->capture->work.push_back(std::move(work));
  stream->queue.push_back(std::move(work));
}

void set_promised(bool is_promised) { this_thread().is_promised = is_promised; }
int live_graphs() { return this_thread().graphs; }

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
  *driverVersion = standin::setting("STANDIN_DRIVER", CUDART_VERSION);
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  static std::once_flag driver_start;
  std::call_once(driver_start, [] { standin::reach("count"); });
  // As in the real runtime, a driver of the same major version will do.
  if (standin::setting("STANDIN_DRIVER", CUDART_VERSION) / 1000 < CUDART_VERSION / 1000)
    return cudaErrorInsufficientDriver;
  *count = standin::setting("STANDIN_GPUS", 8);
  return *count == 0 ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= standin::setting("STANDIN_GPUS", 8)) return cudaErrorInvalidDevice;
  this_thread().device = device;
  standin::reach("open");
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
  expect(stream->capture == nullptr, "a stream is not waited for while it is captured");
  expect(!this_thread().is_promised,
         "a stream is not waited for while a non-blocking call is in progress");
  if (stream->queue.empty()) return cudaSuccess;
  std::list<standin::MemoryAccess> accesses;
  accesses.emplace_back(device);
  for (const int peer : this_thread().peers) accesses.emplace_back(peer);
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
  expect(stream->capture == nullptr, "an event in a graph gives no time");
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
  const auto is_in_reach = [&](const void* data) {
    return is_on(device, data, count) || std::ranges::any_of(this_thread().peers, [&](int peer) {
             return is_on(peer, data, count);
           });
  };
  expect(stream->capture == nullptr || kind == cudaMemcpyDeviceToDevice,
         "a graph copies no pageable memory");
  expect(is_in_reach(dst) == (kind != cudaMemcpyDeviceToHost), "a copy's target fits its kind");
  expect(is_in_reach(src) == (kind != cudaMemcpyHostToDevice), "a copy's source fits its kind");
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

cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaDeviceEnablePeerAccess(int peerDevice, unsigned /*flags*/) {
  if (peerDevice == this_thread().device) return cudaErrorInvalidDevice;
  if (standin::setting("STANDIN_PEERS", 1) == 0) return cudaErrorPeerAccessUnsupported;
  return this_thread().peers.insert(peerDevice).second ? cudaSuccess
                                                       : cudaErrorPeerAccessAlreadyEnabled;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  expect(mode != cudaStreamCaptureModeGlobal, "a capture leaves other threads free to allocate");
  if (stream->capture != nullptr) return cudaErrorIllegalState;
  stream->capture = new CUgraph_st;
  ++this_thread().graphs;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* pGraph) {
  expect(!this_thread().is_promised, "a capture ends only when its calls have been queued");
  *pGraph = std::exchange(stream->capture, nullptr);
  return *pGraph == nullptr ? cudaErrorIllegalState : cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* pGraphExec, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  *pGraphExec = new CUgraphExec_st{*graph};
  ++this_thread().graphs;
  return cudaSuccess;
}

cudaError_t cudaGraphUpload(cudaGraphExec_t /*graphExec*/, cudaStream_t stream) {
  enqueue(stream, [] {});
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  for (const auto& work : graphExec->work) enqueue(stream, work);
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  --this_thread().graphs;
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
  --this_thread().graphs;
  delete graphExec;
  return cudaSuccess;
}
