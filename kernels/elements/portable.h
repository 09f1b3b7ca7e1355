#pragma once

// Marks code that both the host kernels and the CUDA kernels inline. On the host, inlining is what
// compiles it for the caller's instruction set.
#ifdef __CUDACC__
#define COLLBENCH_INLINE __host__ __device__ __forceinline__
#define COLLBENCH_UNROLL _Pragma("unroll")
#define COLLBENCH_KEEP_ROLLED _Pragma("unroll 1")
// Lets the template that follows call a body that exists only on the device.
#define COLLBENCH_ANY_CALLEE _Pragma("nv_exec_check_disable")
#else
#define COLLBENCH_INLINE [[gnu::always_inline]] inline
#define COLLBENCH_UNROLL
#define COLLBENCH_KEEP_ROLLED
#define COLLBENCH_ANY_CALLEE
#endif
