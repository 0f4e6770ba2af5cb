// The stages of `pattern::Drainage` on some frames of one channel (see shared/plateaus.hpp).
#pragma once

#include <functional>

#include "backends/cpu/simd/slopes.hpp"
#include "backends/device.hpp"
#include "backends/shared/plateaus.hpp"
#include "core/grid.hpp"

namespace voxmill::cpu {

class Basins {
 public:
  /// For frames that fill `shape`, with labels of `type`.
  Basins(const pattern::Drainage& drainage, PixelType type, const Shape& shape,
         std::int64_t threads);

  /// Sets the levels, the labels and the steps to what `hook` gives over `domain`.
  void load(const Hook& hook, const Box& domain);
  /// Settles the steps. Those that were counted before spread only if they lie outside `block`.
  void count_steps(const Box& block);
  /// Settles the labels within `block`. The first sample lies at `origin` of its frame.
  void drain(const Box& block, const Index& origin);

  Buffer levels() const { return lattice_.samples_in(levels_); }
  Buffer labels() const { return lattice_.samples_in(labels_); }
  Buffer steps() const { return lattice_.samples_in(steps_); }

 private:
  /// Takes the number of a part, and the position, the place and the length of a stretch of a row.
  using Visit = std::function<void(std::int64_t, const Index&, std::int64_t, std::int64_t)>;

  Terrain terrain() const;
  std::int64_t place_of(const Index& position) const;
  /// Threads take the parts of `parts`.
  void each_stretch(const Grid& parts, const Visit& visit) const;

  Lattice lattice_;
  std::int64_t threads_;
  SlopeKernels kernels_;
  std::vector<std::int64_t> ways_;
  std::vector<Index> faces_;
  Buffer levels_, labels_, steps_, arrows_;
};

}  // namespace voxmill::cpu
