// Where NVIDIA's libraries are looked for: in its wheels from PyPI, and then on the system.
#pragma once

#include <string>
#include <vector>

#include "core/os.hpp"

namespace voxmill::gpu::cuda {

/// Names the folders in which pip may have put NVIDIA's wheels. Those in `VOXMILL_SITE_PACKAGES`
/// come first.
void set_site_packages(std::vector<std::string> folders);

/// Each opens the library of a CUDA whose major version is at most `newest`: the latest in a wheel,
/// else the system's latest. They throw `DeviceError` if there is none.
os::Library open_nvrtc(int newest);
os::Library open_cufft(int newest);

/// The versions of those that can be opened, as in "NVRTC 12.9, no cuFFT". Needs no GPU.
std::string library_versions();

}  // namespace voxmill::gpu::cuda
