// What the runtime asks of a back end.
#pragma once

#include <vector>

#include "voxmill/core/buffer.hpp"
#include "voxmill/expr/program.hpp"
#include "voxmill/graph/patterns.hpp"

namespace voxmill {

/// An expression with its inputs. They have any strides, zero for broadcasting, and may be unused.
struct Hook {
  expr::Program program;
  std::vector<Buffer> inputs;
};

/// The part of an image that an operator asked for, with any strides.
struct Table {
  Buffer buffer;
  /// Where it begins in its image.
  Index start{};
};

/// One trip through memory: a pattern with the maps before and after it folded in.
///
/// A back end knows nothing of the whole image. It applies the pattern's border at the edges of the
/// domain, and the runtime makes the domain large enough that only true edges are reached.
struct Pass {
  pattern::Pattern pattern;
  /// Where the load hook's inputs lie in the image; each has the domain's shape. `Op::index`
  /// counts from `domain.start`, and occurs in no hook of a window.
  Box domain;
  /// Gives the values that the pattern takes in. For `Stencil` it is the whole work, and only
  /// then has offsets.
  Hook load;
  /// Only for windows: gives the output. The program's first inputs are the pattern's
  /// results, one for each term; `inputs` follow them, and have the output's shape.
  Hook store;
  /// Where the output begins within the domain; zero for scans and reductions. Where an operator
  /// changes the grid, the output begins at `domain.start + offset` of the result.
  Index offset{};
  /// Not empty, not cleared, and apart from every input. Dense, but for a map on a GPU.
  Buffer output;
  std::vector<Table> tables;
};

/// Whether a pass of this pattern needs its whole domain for any of its output.
inline bool is_reduction(const pattern::Pattern& pattern) {
  return std::holds_alternative<pattern::Fold>(pattern) ||
         std::holds_alternative<pattern::Histogram>(pattern);
}

/// Whether a pass of this pattern has a store hook.
inline bool is_window(const pattern::Pattern& pattern) {
  if (const pattern::Operator* given = pattern::operator_of(pattern))
    return given->traits().hooks == pattern::Traits::Hooks::both;
  return std::holds_alternative<pattern::Lines>(pattern) ||
         std::holds_alternative<pattern::Rank>(pattern);
}

struct KernelLaunch;

struct Hardware {
  /// `emulated` is an OpenCL device that runs on the host's cores.
  enum class Kind : std::uint8_t { cpu, emulated, gpu };

  Kind kind = Kind::cpu;
  /// Cores or multiprocessors.
  int units = 1;
};

/// Any thread may call any member. Work on one device happens in the order of the calls.
class Device {
 public:
  virtual ~Device() = default;

  virtual Place place() const = 0;
  virtual Hardware hardware() const = 0;
  /// The same device with another queue, whose work overlaps this one's and is not ordered with it.
  virtual Device& lane(int number) = 0;
  /// Bytes that could be allocated now. Slow.
  virtual std::int64_t free_memory() = 0;
  /// A dense buffer from the device's pool.
  virtual Buffer allocate(PixelType type, const Shape& shape) = 0;
  /// Copies between a dense buffer of the device and any on the host, which is free to use on
  /// return.
  virtual void copy(const Buffer& from, const Buffer& to) = 0;
  /// Whether one pass should do all of `lines` on an image of this shape. The runtime splits what
  /// is refused, and does not ask about a single window.
  virtual bool fuses(const pattern::Lines& lines, const Shape& shape) const = 0;
  virtual void run(const Pass& pass) = 0;
  virtual void run_kernel(const KernelLaunch& launch) = 0;
  virtual void synchronize() = 0;
};

}  // namespace voxmill
