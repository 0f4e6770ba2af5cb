// Which boxes of its chunked sources a tiled sweep is going to read.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "core/grid.hpp"
#include "voxmill/graph/io.hpp"

namespace voxmill::runtime {

struct Sweep;

/// Looks a fixed number of tiles ahead. Not for several threads at once.
class Forecast {
 public:
  /// A read, by the number of its tile.
  struct Need {
    std::int64_t tile = 0;
    const graph::Source* source = nullptr;
    Box box;
  };

  /// `sweep` outlives this.
  explicit Forecast(const Sweep& sweep);

  /// False for a source whose boxes depend on the data.
  bool knows(const graph::Source& source) const;
  /// The tile that this read is for, if it was foreseen. Each is told once.
  std::optional<std::int64_t> identify(const graph::Source& source, const Box& box);
  /// The soonest reads of unfinished tiles that meet `box`.
  std::vector<Need> needs(const graph::Source& source, const Box& box) const;
  /// `part` is a tile, or part of one, that has been computed. Returns its number if that ends it.
  std::optional<std::int64_t> pass(const Box& part);
  bool has_ended(std::int64_t tile) const { return !tiles_.contains(tile); }

 private:
  struct Read : Need {
    bool has_begun = false;
  };
  struct Tile {
    Box box;
    std::int64_t samples_left = 0;
    std::vector<Read> reads;
  };

  void look_ahead();

  const Sweep& sweep_;
  Grid grid_;
  std::int64_t next_ = 0;
  std::map<std::int64_t, Tile> tiles_;
};

}  // namespace voxmill::runtime
