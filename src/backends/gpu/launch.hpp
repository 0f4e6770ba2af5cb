#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "backends/device.hpp"
#include "backends/gpu/driver.hpp"
#include "core/grid.hpp"

namespace voxmill::gpu {

/// One direction in which a kernel moves through its operands (see kernels/hooks.cl).
struct Dimension {
  std::int64_t extent = 1;
  std::int64_t domain = 1;
  std::int64_t offset = 0;
  std::vector<std::int64_t> strides;
};

/// Drops dimensions of length 1, and merges neighbours that every operand crosses in even steps.
/// Gives at least one.
std::vector<Dimension> collapse(std::vector<Dimension> dimensions);

/// A kernel and its arguments. What is defined is built into the kernel; sizes, strides, numbers,
/// weights and the hooks' parameters are not, so other images reuse it.
class Launch {
 public:
  /// `files` follow the ones that every kernel has. The pattern computes in `work`.
  Launch(const Pass& pass, std::initializer_list<std::string_view> files, PixelType work);

  /// The dimension of an axis of the pass; for a reduction, its extent is the domain's.
  Dimension dimension(Axis axis) const;
  /// The same for an axis that the pattern does not reach along, so that it needs no border.
  Dimension plain_dimension(Axis axis);
  /// Where each operand begins, in samples.
  const std::vector<std::int64_t>& starts() const { return starts_; }

  void define(std::string_view name, std::int64_t value);
  /// A macro `name(k)` that gives `values[k]`.
  void define(std::string_view name, std::span<const std::int64_t> values);
  /// A macro `name` with generated code for its body, which must outlive the launch.
  void define_code(std::string_view name, std::string_view code);
  /// A macro `name` that stands for a type.
  void define_type(std::string_view name, PixelType type);
  /// Gives the kernel an argument `GLOBAL T* name`, also in its `Context`. It points to the start
  /// of the buffer's memory, so the offset and the strides go as numbers.
  void attach(std::string_view name, const Buffer& buffer);
  void number(std::string_view name, std::int64_t value);
  void set_border(Border border, std::uint64_t outside);

  std::vector<Dimension> dimensions;
  std::vector<double> weights;
  /// Numbers that stay float64, whatever the pattern computes in.
  std::vector<double> reals;
  Buffer table;
  Blocks grid;

  /// Short, and equal for launches that have the same source.
  std::string key() const;
  std::string source(std::string_view prelude) const;
  std::vector<void*> memories() const;
  std::string arguments() const;

 private:
  struct Definition {
    std::string_view name;
    std::int64_t value = 0;
    std::vector<std::int64_t> table;
  };

  bool needs_wide_positions() const;
  std::vector<Definition> definitions() const;

  const Pass& pass_;
  std::vector<std::string_view> files_;
  PixelType work_;
  std::vector<Axis> indices_;
  std::vector<std::int64_t> starts_;
  std::vector<Definition> definitions_;
  std::vector<std::pair<std::string_view, std::int64_t>> numbers_;
  std::vector<std::pair<std::string_view, std::string_view>> codes_;
  std::vector<std::pair<std::string_view, Buffer>> attached_;
  Border border_ = Border::nearest;
  std::uint64_t outside_ = 0;
};

}  // namespace voxmill::gpu
