// Finds a kernel in its source, and reads its parameters. The rest is left to the compilers.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/kernel.hpp"
#include "voxmill/filters/kernel.hpp"

namespace voxmill::raw {

struct Signature {
  std::string name;
  /// With no types yet.
  std::vector<KernelParameter> parameters;
  /// As written: one of the dialect's, or a macro.
  std::vector<std::string> types;
  /// As `KernelCode::text`.
  std::string text;
};

/// `name` may be empty if the source has one kernel.
Signature read_signature(const KernelSource& source, std::string_view name);

bool is_identifier(std::string_view word);

/// Between pixel types and the dialect's names, such as "f32".
std::string_view dialect_name(PixelType type);
std::optional<PixelType> dialect_type(std::string_view name);

}  // namespace voxmill::raw
