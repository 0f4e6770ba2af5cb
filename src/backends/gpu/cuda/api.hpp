// The part of CUDA's driver API that Voxmill calls, declared here so that building needs no
// toolkit. Device addresses and handles are all pointers.
#pragma once

#include <cstddef>

#include "core/os.hpp"

namespace voxmill::gpu::cuda {

inline constexpr int kOutOfMemory = 2;
// Attributes of a device.
inline constexpr int kMultiprocessors = 16;
inline constexpr int kMajorVersion = 75;
inline constexpr int kMinorVersion = 76;
inline constexpr int kMostSharedBytes = 97;
// Of a function.
inline constexpr int kDynamicSharedBytes = 8;
// Of an event.
inline constexpr unsigned kNoTiming = 2;
// Of a stream.
inline constexpr unsigned kNonBlocking = 1;

#define VOXMILL_CUDA_CALLS(F)                                                              \
  F(cuInit, "", unsigned)                                                                  \
  F(cuDriverGetVersion, "", int*)                                                          \
  F(cuGetErrorString, "", int, const char**)                                               \
  F(cuDeviceGetCount, "", int*)                                                            \
  F(cuDeviceGet, "", int*, int)                                                            \
  F(cuDeviceGetName, "", char*, int, int)                                                  \
  F(cuDeviceTotalMem, "_v2", std::size_t*, int)                                            \
  F(cuDeviceGetAttribute, "", int*, int, int)                                              \
  F(cuDevicePrimaryCtxRetain, "", void**, int)                                             \
  F(cuCtxPushCurrent, "_v2", void*)                                                        \
  F(cuCtxPopCurrent, "_v2", void**)                                                        \
  F(cuMemAlloc, "_v2", void**, std::size_t)                                                \
  F(cuMemFree, "_v2", void*)                                                               \
  F(cuMemGetInfo, "_v2", std::size_t*, std::size_t*)                                       \
  F(cuMemAllocHost, "_v2", void**, std::size_t)                                            \
  F(cuMemcpyHtoDAsync, "_v2", void*, const void*, std::size_t, void*)                      \
  F(cuMemcpyDtoHAsync, "_v2", void*, const void*, std::size_t, void*)                      \
  F(cuStreamCreate, "", void**, unsigned)                                                  \
  F(cuEventSynchronize, "", void*)                                                         \
  F(cuMemsetD8Async, "", void*, unsigned char, std::size_t, void*)                         \
  F(cuModuleLoadData, "", void**, const void*)                                             \
  F(cuModuleGetFunction, "", void**, void*, const char*)                                   \
  F(cuFuncSetAttribute, "", void*, int, int)                                               \
  F(cuLaunchKernel, "", void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    unsigned, void*, void**, void**)                                                       \
  F(cuStreamSynchronize, "", void*)                                                        \
  F(cuStreamWaitEvent, "", void*, void*, unsigned)                                         \
  F(cuEventCreate, "", void**, unsigned)                                                   \
  F(cuEventRecord, "", void*, void*)                                                       \
  F(cuEventDestroy, "_v2", void*)

struct Api {
#define VOXMILL_DECLARE(name, version, ...) int (*name)(__VA_ARGS__) = nullptr;
  VOXMILL_CUDA_CALLS(VOXMILL_DECLARE)
#undef VOXMILL_DECLARE

  Api() {
    const os::Library library({"libcuda.so.1"});
#define VOXMILL_BIND(name, version, ...) library.bind(name, #name version);
    VOXMILL_CUDA_CALLS(VOXMILL_BIND)
#undef VOXMILL_BIND
  }
};

}  // namespace voxmill::gpu::cuda
