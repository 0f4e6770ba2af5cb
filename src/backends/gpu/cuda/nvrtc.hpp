// NVIDIA's run-time compiler, which needs no GPU.
#pragma once

#include <string>

namespace voxmill::gpu::cuda {

class Nvrtc {
 public:
  /// Opens an NVRTC whose major version is at most `newest`; throws `DeviceError` if none.
  explicit Nvrtc(int newest);

  /// The version and the options.
  std::string identity() const;
  /// Machine code for an architecture such as 90; throws `DeviceError` with the compiler's log.
  std::string compile(const std::string& source, int architecture) const;

 private:
  int major_ = 0;
  int minor_ = 0;
  int (*create_)(void**, const char*, const char*, int, const char* const*,
                 const char* const*) = nullptr;
  int (*destroy_)(void**) = nullptr;
  int (*compile_)(void*, int, const char* const*) = nullptr;
  int (*log_size_)(void*, std::size_t*) = nullptr;
  int (*log_)(void*, char*) = nullptr;
  int (*binary_size_)(void*, std::size_t*) = nullptr;
  int (*binary_)(void*, char*) = nullptr;
};

}  // namespace voxmill::gpu::cuda
