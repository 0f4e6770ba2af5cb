#include "core/module.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

#include "voxmill/core/error.hpp"

namespace voxmill::os {
namespace {

std::filesystem::path own_folder() {
  Dl_info library{};
  dladdr(reinterpret_cast<const void*>(&own_folder), &library);
  return std::filesystem::absolute(library.dli_fname).parent_path();
}

// Found at once, since the library's path may be relative and the working folder may change.
const std::filesystem::path kFolder = own_folder();

}  // namespace

const void* load_module(std::string_view name) {
  const std::filesystem::path path = kFolder / fmt::format("libvoxmill_{}.so", name);
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  const void* table = handle == nullptr ? nullptr : dlsym(handle, "voxmill_module");
  if (table == nullptr) {
    throw FileError(fmt::format("the {} module cannot be loaded: {}", name, dlerror()));
  }
  return table;
}

}  // namespace voxmill::os
