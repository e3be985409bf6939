// For kernels that are written once and compiled twice: by nvcc into `cuda`, and by the host compiler into `cpu`.
#pragma once

#ifdef __CUDACC__
#define DNAMAMBA_BACK_END cuda
#define DNAMAMBA_INLINE __device__ __forceinline__
#define DNAMAMBA_UNROLLED _Pragma("unroll")
#define DNAMAMBA_ROLLED _Pragma("unroll 1")
#else
#ifndef DNAMAMBA_BACK_END  // the build may name one within it, for an instruction set
#define DNAMAMBA_BACK_END cpu
#endif
#define DNAMAMBA_INLINE inline
#define DNAMAMBA_UNROLLED
#define DNAMAMBA_ROLLED
#endif
