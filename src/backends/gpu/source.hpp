// The text of kernels: the files, and expressions written out in their dialect.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "voxmill/expr/program.hpp"

namespace voxmill::gpu {

/// A file of kernels/, or one of those that the back ends share.
std::string_view kernel_file(std::string_view name);

std::string_view type_name(PixelType type);

/// The sample of `type` whose bits are in the low bytes of the integer expression `bits`.
std::string from_bits(PixelType type, std::string_view bits);

/// How a program's leaves are numbered in its kernel.
struct Numbering {
  /// This many of the first inputs are the pattern's results.
  std::size_t terms = 0;
  std::size_t first_input = 0;
  std::size_t first_index = 0;
  std::span<const Axis> indices;
  std::int64_t first_parameter = 1;
};

/// The program as the body of a macro.
std::string emit(const expr::Program& program, const Numbering& numbering);

/// Appends `values` as samples of the float type `type`.
void append_floats(std::string& bytes, PixelType type, std::span<const double> values);

}  // namespace voxmill::gpu
