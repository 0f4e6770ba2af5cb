// How the files that `voxmill_add_kernel` generates make themselves known to the engine.
#pragma once

#include <cstdint>
#include <string_view>

namespace voxmill::detail {

struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
  /// Sorted by name, as in "T=f32 THREADS=256".
  std::string_view definitions;
};

/// Runs the blocks from `first` up to `last`.
using KernelForm = void (*)(const std::int64_t* words, std::int64_t first, std::int64_t last);

/// The file and the form must last as long as the process.
bool add_kernel_form(const EmbeddedFile& file, std::string_view kernel, KernelForm form);

}  // namespace voxmill::detail
