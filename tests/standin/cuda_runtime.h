#pragma once

// What the stand-in CUDA runtime offers the other stand-ins. It is strict where the real one is:
// work runs only when its stream is waited for, and host code faults on device memory.
//
// STANDIN_GPUS (default 8), STANDIN_SM (default 90) and STANDIN_GPU_MIB (default 4096) describe
// the machine. STANDIN_PEERS=0 denies peer access, and STANDIN_AWARE_MPI=1 plays a CUDA-aware MPI.
// STANDIN_DRIVER is the newest CUDA that the driver supports, as in 11040, or 0 for no driver.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <string_view>

namespace standin {

/// Ends the process unless the product has kept `rule`.
void expect(bool kept, std::string_view rule);

int setting(const char* name, int otherwise);

/// A step at which the real libraries may be awkward: count, open, nvml, load, init, register,
/// split, connect (a collective's first call on the world), connect-group (on any other
/// communicator) or destroy. It takes STANDIN_SLOW_MS if STANDIN_SLOW lists it, as in "open,init".
/// The process is stopped there if STANDIN_STOPS does, and calls exit(0) if STANDIN_EXITS does.
/// STANDIN_ONLY_GPU limits all that to one device.
void reach(std::string_view step);

int current_device();
int device_of(cudaStream_t stream);
void enqueue(cudaStream_t stream, std::function<void()> work);

/// For a library that has promised work on this thread's streams and not yet queued it.
void set_promised(bool is_promised);
/// Graphs of this thread that have not been destroyed.
int live_graphs();

/// Whether the range lies in one allocation of `device`.
bool is_on(int device, const void* data, std::size_t bytes);

/// Makes a device's memory readable for its lifetime.
class MemoryAccess {
 public:
  explicit MemoryAccess(int device);
  MemoryAccess(const MemoryAccess&) = delete;
  MemoryAccess& operator=(const MemoryAccess&) = delete;
  ~MemoryAccess();

 private:
  int device_;
};

/// `run` plays every thread of a grid, given a copy of the kernel's one argument.
using Grid = std::function<void(const void* argument, unsigned blocks, unsigned threads)>;
void register_kernel(const void* kernel, std::size_t argument_bytes, Grid run);

}  // namespace standin
