#include "backends/gpu/cuda/nvrtc.hpp"

#include <fmt/format.h>

#include <utility>
#include <vector>

#include "backends/gpu/cuda/libraries.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::gpu::cuda {
namespace {

constexpr const char* kNoContraction = "--fmad=false";

}  // namespace

Nvrtc::Nvrtc(int newest) {
  const os::Library library = open_nvrtc(newest);
  int (*version)(int*, int*) = nullptr;
  library.bind(version, "nvrtcVersion");
  version(&major_, &minor_);
  library.bind(create_, "nvrtcCreateProgram");
  library.bind(destroy_, "nvrtcDestroyProgram");
  library.bind(compile_, "nvrtcCompileProgram");
  library.bind(log_size_, "nvrtcGetProgramLogSize");
  library.bind(log_, "nvrtcGetProgramLog");
  library.bind(binary_size_, "nvrtcGetCUBINSize");
  library.bind(binary_, "nvrtcGetCUBIN");
}

std::string Nvrtc::identity() const {
  return fmt::format("NVRTC {}.{} {}", major_, minor_, kNoContraction);
}

std::string Nvrtc::compile(const std::string& source, int architecture) const {
  void* program = nullptr;
  if (create_(&program, source.c_str(), "pass.cu", 0, nullptr, nullptr) != 0) {
    throw DeviceError("NVRTC cannot create a program");
  }
  const std::string target = fmt::format("--gpu-architecture=sm_{}", architecture);
  std::vector options{target.c_str(), kNoContraction, "--disable-warnings"};
  // Leaves out declarations, such as those of textures, that take long to parse.
  if (std::pair(major_, minor_) >= std::pair(12, 4)) options.push_back("--minimal");
  const bool compiled = compile_(program, options.size(), options.data()) == 0;
  std::size_t size = 0;
  (compiled ? binary_size_ : log_size_)(program, &size);
  std::string output(size, '\0');
  (compiled ? binary_ : log_)(program, output.data());
  destroy_(&program);
  if (!compiled)
    throw DeviceError(fmt::format("NVRTC cannot compile a kernel: {}", output.c_str()));
  return output;
}

}  // namespace voxmill::gpu::cuda
