// For kernels that are written once and compiled twice: by nvcc into `cuda`, and by the host compiler into `cpu`.
#pragma once

#ifdef __CUDACC__
#define DNAMAMBA_BACK_END cuda
#define DNAMAMBA_INLINE __device__ __forceinline__
#define DNAMAMBA_UNROLLED _Pragma("unroll")
#define DNAMAMBA_ROLLED _Pragma("unroll 1")
#else
#define DNAMAMBA_BACK_END cpu
#define DNAMAMBA_INLINE inline
#define DNAMAMBA_UNROLLED
#define DNAMAMBA_ROLLED
#endif
