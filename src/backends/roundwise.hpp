// An iterative operator on a frame that is too large for one pass. Each block keeps some *layers*
// of samples, and is advanced on the host within a *window*: the block and a rim of its neighbours'
// samples. Rounds go on until nothing changes. The runtime assembles the windows, finds what has
// changed, packs and spills the layers, and chooses the blocks to advance.
#pragma once

#include "backends/blockwise.hpp"

namespace voxmill {

/// Each step depends on its arguments alone, and many run at once, on any thread or machine.
class Roundwise {
 public:
  struct Layer {
    /// Stretches of equal samples take next to no room, and bool takes a bit.
    PixelType type = PixelType::uint8;
    /// Whether `advance` may write to it.
    bool changes = true;
  };

  struct Terms {
    std::vector<Layer> layers;
    /// How far a window reaches past its block, but never past the frame. It may exceed a block.
    Index rim{1, 1, 1, 1, 0};
    /// Without this, blocks advance in any order and see their neighbours' latest samples, so the
    /// end must not depend on the order. `advance` settles its block for the rim that it is given,
    /// and comes again only when the rim has changed.
    ///
    /// With it, each window shows the frame as the round before left it. `advance` does the same
    /// steps in every round, as many as the rim allows, and comes again if anything in its window
    /// has changed.
    bool in_step = false;
    /// Each phase advances every block, and begins when the one before has settled everywhere.
    int phases = 1;
    /// Bytes that `advance` allocates for each sample of a window.
    double scratch = 0;
  };

  struct Window {
    /// Where it lies in the frame. It can be treated as a small frame of its own.
    Box box;
    /// Where the block lies in the window. What is written outside it is dropped.
    Box block;
    /// Dense, of the window's shape.
    Arrays layers;
    int phase = 0;
    /// Whether the block has not yet been advanced in this phase.
    bool is_first = true;
  };

  explicit Roundwise(Terms given) : terms(std::move(given)) {}
  virtual ~Roundwise() = default;

  /// The layers of the block at `box` of the frame, with any strides, from the load program's
  /// outputs there, which are dense and must not be written to.
  virtual Arrays begin(const Box& /*box*/, Arrays loaded) const { return loaded; }
  /// Changes the layers in place.
  virtual void advance(const Window& window) const = 0;
  /// The block's part of the result, in its type, from its settled layers, which are dense.
  virtual Buffer serve(const Box& /*box*/, Arrays layers) const { return layers[0]; }

  const Terms terms;
};

/// Its arguments are the result's type and the grid of blocks over one frame, on which the rim may
/// depend. It is called while planning, so it does no work. The operator outlives what it gives.
using MakeRoundwise =
    ByKind<Roundwise, pattern::Operator, std::unique_ptr<Roundwise>, PixelType, const Grid&>;

}  // namespace voxmill
