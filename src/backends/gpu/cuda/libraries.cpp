#include "backends/gpu/cuda/libraries.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <mutex>
#include <sstream>
#include <string_view>
#include <utility>

#include "voxmill/core/error.hpp"

namespace voxmill::gpu::cuda {
namespace {

namespace fs = std::filesystem;

constexpr int kOldestCuda = 12;
constexpr int kNewestKnownCuda = 13;

struct Product {
  std::string_view title;
  std::string_view file;
  /// Its folder in the wheels for CUDA 12. Those for later versions share one.
  std::string_view package;
  /// How far its own major version lags behind CUDA's.
  int lag = 0;
  /// How the name of a file that it opens by itself begins.
  std::string_view companion;
};

constexpr Product kNvrtc{"NVRTC", "libnvrtc.so", "cuda_nvrtc", 0, "libnvrtc-builtins.so."};
constexpr Product kCufft{"cuFFT", "libcufft.so", "cufft", 1, ""};

std::mutex mutex;
std::vector<std::string> given_sites;

std::vector<std::string> site_packages() {
  std::vector<std::string> folders;
  std::istringstream list(os::environment("VOXMILL_SITE_PACKAGES").value_or(""));
  for (std::string folder; std::getline(list, folder, ':');) folders.push_back(folder);
  const std::lock_guard lock(mutex);
  folders.insert(folders.end(), given_sites.begin(), given_sites.end());
  // Code is never loaded from wherever the program happens to be run.
  std::erase_if(folders, [](const std::string& folder) { return !fs::path(folder).is_absolute(); });
  return folders;
}

// Not every release looks for its companion beside itself, but each finds one that is loaded.
void load_companion(const Product& product, const fs::path& folder) {
  if (product.companion.empty()) return;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename().string().starts_with(product.companion))
      const os::Library loaded({entry.path()});
  }
}

os::Library open(const Product& product, int newest) {
  if (newest < kOldestCuda)
    throw DeviceError(fmt::format("the driver is older than CUDA {}", kOldestCuda));
  std::vector<fs::path> in_wheels;
  std::vector<fs::path> on_system;
  std::vector<std::string> files;
  for (int major = newest; major >= kOldestCuda; --major) {
    const std::string file = fmt::format("{}.{}", product.file, major - product.lag);
    const std::string package(major == 12 ? product.package : fmt::format("cu{}", major));
    for (const std::string& site : site_packages())
      in_wheels.push_back(fs::path(site) / "nvidia" / package / "lib" / file);
    on_system.insert(on_system.end(), {file, "/usr/local/cuda/lib64/" + file});
    files.push_back(file);
  }
  for (const auto* paths : {&in_wheels, &on_system}) {
    for (const fs::path& path : *paths) {
      try {
        const os::Library library({path});
        if (path.is_absolute()) load_companion(product, path.parent_path());
        return library;
      } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): the next may do.
      }
    }
  }
  throw DeviceError(fmt::format("{} ({}) was not found; pip install 'voxmill[cuda]' adds it",
                                product.title, fmt::join(files, " or ")));
}

std::string nvrtc_version(const os::Library& library) {
  int (*get)(int*, int*) = nullptr;
  library.bind(get, "nvrtcVersion");
  int major = 0;
  int minor = 0;
  get(&major, &minor);
  return fmt::format("{}.{}", major, minor);
}

std::string cufft_version(const os::Library& library) {
  int (*get)(int*) = nullptr;
  library.bind(get, "cufftGetVersion");
  int number = 0;
  get(&number);
  return fmt::format("{}.{}", number / 1000, number / 100 % 10);
}

std::string version_text(const Product& product, std::string (*version)(const os::Library&)) {
  try {
    return fmt::format("{} {}", product.title, version(open(product, kNewestKnownCuda)));
  } catch (const DeviceError&) {
    return fmt::format("no {}", product.title);
  }
}

}  // namespace

void set_site_packages(std::vector<std::string> folders) {
  const std::lock_guard lock(mutex);
  given_sites = std::move(folders);
}

os::Library open_nvrtc(int newest) { return open(kNvrtc, newest); }

os::Library open_cufft(int newest) { return open(kCufft, newest); }

std::string library_versions() {
  return version_text(kNvrtc, nvrtc_version) + ", " + version_text(kCufft, cufft_version);
}

}  // namespace voxmill::gpu::cuda
