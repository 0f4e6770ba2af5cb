// The frames of a box as bits, and the cycles of thinning on them. Only what lies near a recent
// change is looked at, so the time follows the samples that go and not the size of the box.
#pragma once

#include <vector>

#include "backends/blockwise.hpp"
#include "backends/cpu/simd/thinning.hpp"
#include "backends/cpu/source.hpp"

namespace voxmill::cpu {

class Thinner {
 public:
  /// Starts empty. `box` is where it lies in the image; up to `threads` share each step.
  Thinner(const pattern::Thinning& thinning, const Box& box, std::int64_t threads);

  /// `at` counts from the box's start, and is a multiple of 64 along x. `values` are the load
  /// program's, readable to a whole word. Threads may fill different cells at once.
  void pack(const Index& at, const std::byte* values, std::int64_t width) const;
  /// Writes bools to the end of a word.
  void paint(const Index& at, std::int64_t width, std::byte* to) const;

  /// Runs up to `cycles` of a stage, and fewer if one changes nothing.
  void run(pattern::Thinning::Stage stage, std::int64_t cycles = INT64_MAX);

 private:
  /// The cells that a thread takes at a time.
  struct Chunk {
    /// The last cycle for which a change nearby calls for a look.
    std::int64_t due_until = 0;
    std::int64_t changes = 0;
  };

  std::int64_t cell_at(const Index& at) const;
  /// Gives whether anything changed.
  bool take(const ThinningStep& step, std::int64_t cycle);
  void apply(std::int64_t chunk, std::uint8_t cycle) const;
  void wake_around(std::int64_t chunk, std::int64_t until);

  const pattern::Thinning& thinning_;
  Box box_;
  std::int64_t threads_;
  Cells cells_;
  /// A multiple of 64.
  std::int64_t count_ = 0;
  std::vector<Chunk> chunks_;
  /// What `find_spare` gives, from each chunk's first cell on.
  std::uint16_t* found_ = nullptr;
  std::uint64_t* left_ = nullptr;
  Arrays arrays_;
};

}  // namespace voxmill::cpu
