#pragma once

// Marks code that both the host kernels and the CUDA kernels inline. On the host, inlining is what
// compiles it for the caller's instruction set.
#ifdef __CUDACC__
#define COLLBENCH_INLINE __host__ __device__ __forceinline__
#define COLLBENCH_UNROLL _Pragma("unroll")
#else
#define COLLBENCH_INLINE [[gnu::always_inline]] inline
#define COLLBENCH_UNROLL
#endif
