// Separable filters in one trip through memory. A tile's rows are loaded and filtered along x into
// a ring of rows; the window along y slides over those into a ring of planes; and the window along
// z or t slides over the planes into the output.
#include "backends/cpu/hooks.hpp"
#include "backends/cpu/line_plan.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/cpu/tiling.hpp"

namespace voxmill::cpu {
namespace {

using pattern::Lines;

class LineWorker {
 public:
  LineWorker(const Lines& lines, const Pass& pass, const LinePlan& plan, const Routines& routines,
             const Shape& tile)
      : plan_(plan),
        kernels_(lines.kind == Lines::Kind::maximum ? find_maximum(lines.type)
                                                    : find_correlation(lines.type)),
        pixel_bytes_(tile[kC] * size_of(lines.type)),
        pitch_(pitch_for(round_up(tile[kX] * tile[kC], kGroup) * size_of(lines.type))),
        plane_bytes_(pitch_ * (tile[kY] | 1)),
        loader_(routines.load, plan.x.line.reach, lines.border, lines.outside),
        storer_(pass, routines.store, lines.type, lines.terms.size(), plan.last().line.batch,
                tile[kX], !getenv("INDIRECT")),
        row_(2 * (loader_.bytes(tile[kX]) + 2 * kChunk)),
        work_(lines.kind == Lines::Kind::maximum
                  ? maximum_work(loader_.bytes(tile[kX]) + kChunk,
                                 std::max(plan.y.line.batch, plan.outer.line.batch))
                  : 0),
        rows_(plan.y.line, pitch_ * (std::ssize(plan.x.branches) | 1)),
        planes_(plan.outer.line,
                plan.outer.active ? plane_bytes_ * (std::ssize(plan.y.branches) | 1) : 0) {}

  void filter(const Box& tile) {
    tile_ = tile;
    bytes_ = round_up(tile.shape[kX] * pixel_bytes_, kChunk);
    loader_.start(tile);
    rows_.start(tile.start[kY], tile.shape[kY]);
    const Row corner{tile.start[kT], tile.start[kZ], tile.start[kY]};
    if (plan_.outer.active) return filter_planes(corner);
    slide_rows(corner, {-1, -1, -1}, [&](std::int64_t y, std::int64_t count, auto rows) {
      store(plan_.y, {corner[kT], corner[kZ], y}, count, rows, 0, pitch_);
    });
  }

 private:
  using Slabs = const std::byte* const*;

  void filter_planes(const Row& corner) {
    const Axis axis = plan_.outer.axis;
    const auto plane_at = [&](std::size_t turn) {
      Row plane = corner;
      plane[axis] = turn < planes_.turns() ? planes_.position(turn) : -1;
      return plane;
    };
    const auto fill = [&](std::size_t turn, std::byte* slab) {
      fill_plane(plane_at(turn), plane_at(turn + 1), slab);
    };
    planes_.start(tile_.start[axis], tile_.shape[axis]);
    planes_.slide(fill, [&](std::int64_t first, std::int64_t count, Slabs planes) {
      Row row = corner;
      row[axis] = first;
      for (std::int64_t y = 0; y < tile_.shape[kY]; ++y, ++row[kY]) {
        store(plan_.outer, row, count, planes, y * pitch_, plane_bytes_);
      }
    });
  }

  void fill_plane(const Row& plane, const Row& next, std::byte* slab) {
    if (!plan_.y.active) {
      for (std::size_t y = 0; y < rows_.turns(); ++y) {
        fill_row(plane, next, y, slab + y * pitch_, plane_bytes_);
      }
      return;
    }
    slide_rows(plane, next, [&](std::int64_t y, std::int64_t count, Slabs rows) {
      std::byte* to = slab + (y - tile_.start[kY]) * pitch_;
      for (const LinePlan::Branch& branch : plan_.y.branches) {
        apply(plan_.y, branch, rows, 0, pitch_, {to, pitch_, count, bytes_});
        to += plane_bytes_;
      }
    });
  }

  void slide_rows(const Row& plane, const Row& next, const auto& use) {
    rows_.slide(
        [&](std::size_t turn, std::byte* slab) { fill_row(plane, next, turn, slab, pitch_); }, use);
  }

  /// Loads the row of `plane` whose turn it is, and writes its branches along x `stride` apart.
  void fill_row(Row plane, const Row& next, std::size_t turn, std::byte* to, std::int64_t stride) {
    // A tile's rows are too short for the processor to see them coming.
    static const std::size_t kAhead = getenv("AHEAD") ? atoi(getenv("AHEAD")) : 3;
    Row later = turn + kAhead < rows_.turns() ? plane : next;
    later[kY] = rows_.position((turn + kAhead) % rows_.turns());
    if (kAhead) loader_.prefetch(later);

    plane[kY] = rows_.position(turn);
    loader_.load(plane, plan_.x.active ? row_.data() : to);
    if (!plan_.x.active) return;
    for (const LinePlan::Branch& branch : plan_.x.branches) {
      const std::byte* row = row_.data() + (plan_.x.line.reach - branch.radius) * pixel_bytes_;
      kernels_.along(row, tile_.shape[kC], branch.taps, to, bytes_, work_.data());
      to += stride;
    }
  }

  /// Each slab holds the branches of the stage before, `stride` apart from `offset` on.
  void apply(const LinePlan::Stage& stage, const LinePlan::Branch& branch, Slabs slabs,
             std::int64_t offset, std::int64_t stride, const Rows& out) {
    kernels_.across(slabs + (stage.line.reach - branch.radius),
                    offset + static_cast<std::int64_t>(branch.from) * stride, branch.taps, out,
                    work_.data());
  }

  void store(const LinePlan::Stage& stage, const Row& row, std::int64_t count, Slabs slabs,
             std::int64_t offset, std::int64_t stride) {
    const Run run{row, tile_.start[kX] * tile_.shape[kC], tile_.shape[kX] * tile_.shape[kC]};
    storer_.store(run, stage.axis, count, [&](std::size_t term, const Rows& out) {
      apply(stage, stage.branches[term], slabs, offset, stride, out);
    });
  }

  const LinePlan& plan_;
  LineKernels kernels_;
  std::int64_t pixel_bytes_;
  std::int64_t pitch_;
  std::int64_t plane_bytes_;
  Loader loader_;
  Storer storer_;
  Scratch row_;
  Scratch work_;
  Ring rows_;
  Ring planes_;
  Box tile_;
  std::int64_t bytes_ = 0;
};

}  // namespace

void run(const Lines& lines, const Pass& pass) {
  const LinePlan plan(lines, pass.domain.shape);
  const Routines routines(pass, lines.terms.size());
  const std::int64_t reach = plan.x.line.reach + plan.y.line.reach + plan.outer.line.reach;
  const std::int64_t threads = threads_for(sample_count(pass.output.shape), 2 + reach / 4);
  const Tiling tiling({pass.offset, pass.output.shape}, plan.tile, plan.halo, threads);
  share(tiling.count(), threads, [&](Tasks& tasks) {
    LineWorker worker(lines, pass, plan, routines, tiling.tile());
    while (const auto task = tasks.next()) worker.filter(tiling[*task]);
  });
}

}  // namespace voxmill::cpu
