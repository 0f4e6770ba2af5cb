// The two ends of a window filter: rows come in through the load hook with their border, and
// results leave through the store hook. Each thread has its own.
#pragma once

#include <vector>

#include "backends/cpu/interpreter.hpp"
#include "backends/cpu/tiling.hpp"

namespace voxmill::cpu {

/// A pass's hooks, made ready.
struct Routines {
  Routines(const Pass& pass, std::size_t results);

  Routine load;
  Routine store;
};

class Loader {
 public:
  /// Rows reach `reach` pixels past each side of a tile.
  Loader(const Routine& routine, std::int64_t reach, Border border, std::uint64_t outside);

  /// The bytes in a row of a tile `width` pixels wide.
  std::int64_t bytes(std::int64_t width) const { return (width + 2 * reach_) * pixel_bytes_; }
  void start(const Box& tile);
  /// Writes to the end of a group. A position of -1 gives a row of a constant border.
  void load(const Row& row, std::byte* to);
  void announce(const Row& row, Lookahead& lookahead) const;

 private:
  Run pixels(std::int64_t first, std::int64_t end) const;
  void extend(const Row& row, std::int64_t first, std::int64_t end, std::byte* to);

  Interpreter interpreter_;
  Shape shape_;
  std::int64_t size_;
  std::int64_t pixel_bytes_;
  std::int64_t reach_;
  Border border_;
  std::uint64_t outside_;
  /// The pixels of a row, and those of them that are in the domain.
  std::int64_t first_ = 0;
  std::int64_t end_ = 0;
  std::int64_t inner_first_ = 0;
  std::int64_t inner_end_ = 0;
};

class Storer {
 public:
  /// Takes up to `rows` rows at a time of tiles up to `width` pixels wide. Unless `direct` is
  /// false, a result that needs no more work goes straight to the output.
  Storer(const Pass& pass, const Routine& routine, PixelType type, std::size_t results,
         std::int64_t rows, std::int64_t width, bool direct);

  /// Gives `run` of `count` rows of the domain, from `first` on along `axis`, to the output.
  /// `produce(result, rows)` is called for each result.
  void store(const Row& first, Run run, Axis axis, std::int64_t count, const auto& produce) {
    const Rows rows = output_rows(first, run, axis, count);
    if (takes_directly(rows)) return produce(0, rows);
    prefetch_ends(rows);
    for (std::size_t result = 0; result < results_.size(); ++result) {
      produce(result,
              Rows{spare_row(result, 0), pitch_, count, round_up(run.count * size_, kChunk)});
    }
    run_hook(first, run, axis, rows);
  }

 private:
  Rows output_rows(const Row& first, Run run, Axis axis, std::int64_t count) const;
  std::byte* spare_row(std::size_t result, std::int64_t row) const;
  bool takes_directly(const Rows& rows) const;
  void prefetch_ends(const Rows& rows) const;
  void run_hook(const Row& first, Run run, Axis axis, const Rows& rows);

  OutputMap output_;
  Index offset_;
  std::int64_t channels_;
  Interpreter interpreter_;
  std::int64_t size_;
  std::int64_t pitch_;
  bool streamed_;
  bool direct_;
  std::int64_t rows_;
  Scratch spare_;
  std::vector<std::byte*> results_;
};

}  // namespace voxmill::cpu
