#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "core/grid.hpp"
#include "runtime/store.hpp"

namespace voxmill::runtime {

/// Gives a sequential sink its samples in order, from tiles that come in any. Tiles that lie side
/// by side make a slab, which waits in a store until it is whole and next.
class Sequencer {
 public:
  Sequencer(graph::Sink& sink, PixelType type, const Shape& shape, const Shape& tile);

  /// Takes a tile or a part of one, from any thread.
  void write(const Box& box, const Buffer& pixels);

 private:
  struct Slab {
    std::shared_ptr<Store> store;
    std::int64_t samples = 0;
  };

  std::shared_ptr<Store> take_next();

  graph::Sink& sink_;
  PixelType type_;
  Shape shape_;
  Shape slab_;
  Grid slabs_;
  /// Held while the sink is written to, and taken before `mutex_`.
  std::mutex writing_;
  std::int64_t next_ = 0;
  std::mutex mutex_;
  std::map<Index, Slab> waiting_;
};

}  // namespace voxmill::runtime
