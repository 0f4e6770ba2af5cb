// Separable filters in one trip through memory. A tile's rows are loaded and filtered along x into
// a ring of rows; the window along y slides over those into a ring of planes; and the window along
// z or t slides over the planes into the output.
#include "backends/cpu/hooks.hpp"
#include "backends/cpu/line_plan.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/cpu/tiling.hpp"
#include "core/job.hpp"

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
        plane_bytes_(pitch_ * (tile[plan.inner.axis] | 1)),
        loader_(routines.load, plan.x.line.reach, lines.border, lines.outside),
        storer_(pass, routines.store, lines.type, lines.terms.size(), plan.last().line.batch,
                tile[kX], true),
        row_(2 * (loader_.bytes(tile[kX]) + 2 * kChunk)),
        memory_(line_work(loader_.bytes(tile[kX]),
                          std::max(plan.inner.line.batch, plan.outer.line.batch))),
        rows_(plan.inner.line, pitch_ * (std::ssize(plan.x.branches) | 1)),
        planes_(plan.outer.line,
                plan.outer.active ? plane_bytes_ * (std::ssize(plan.inner.branches) | 1) : 0) {}

  void filter(const Box& tile) {
    tile_ = tile;
    bytes_ = round_up(tile.shape[kX] * pixel_bytes_, kChunk);
    loader_.start(tile);
    const Axis axis = plan_.inner.axis;
    rows_.start(tile.start[axis], tile.shape[axis]);
    Row row{tile.start[kT], tile.start[kZ], tile.start[kY]};
    if (plan_.outer.active) return filter_planes(row);
    slide_rows(row, {-1, -1, -1}, [&](std::int64_t first, std::int64_t count, Slabs rows) {
      row[axis] = first;
      store(plan_.inner, row, count, rows, 0, pitch_);
    });
  }

 private:
  using Slabs = const std::byte* const*;

  void filter_planes(const Row& corner) {
    const Axis inner = plan_.inner.axis;
    const Axis outer = plan_.outer.axis;
    const auto plane_at = [&](std::size_t turn) {
      Row plane = corner;
      plane[outer] = turn < planes_.turns() ? planes_.position(turn) : -1;
      return plane;
    };
    const auto fill = [&](std::size_t turn, std::byte* slab) {
      stop_if_cancelled();
      fill_plane(plane_at(turn), plane_at(turn + 1), slab);
    };
    planes_.start(tile_.start[outer], tile_.shape[outer]);
    planes_.slide(fill, [&](std::int64_t first, std::int64_t count, Slabs planes) {
      Row row = corner;
      row[outer] = first;
      for (std::int64_t i = 0; i < tile_.shape[inner]; ++i, ++row[inner]) {
        store(plan_.outer, row, count, planes, i * pitch_, plane_bytes_);
      }
    });
  }

  void fill_plane(const Row& plane, const Row& next, std::byte* slab) {
    slide_rows(plane, next, [&](std::int64_t first, std::int64_t count, Slabs rows) {
      std::byte* to = slab + (first - tile_.start[plan_.inner.axis]) * pitch_;
      for (const LinePlan::Branch& branch : plan_.inner.branches) {
        apply(plan_.inner, branch, rows, 0, pitch_, {to, pitch_, count, bytes_});
        to += plane_bytes_;
      }
    });
  }

  /// `next` is the plane that will be read after `plane`.
  void slide_rows(Row plane, Row next, const auto& use) {
    const Axis axis = plan_.inner.axis;
    const auto fill = [&](std::size_t turn, std::byte* slab) {
      std::size_t later = turn + std::min(Lookahead::kDistance, rows_.turns());
      Row& coming = later < rows_.turns() ? plane : next;
      if (later >= rows_.turns()) later -= rows_.turns();
      coming[axis] = rows_.position(later);
      loader_.announce(coming, work_.lookahead);
      plane[axis] = rows_.position(turn);
      fill_row(plane, slab);
    };
    rows_.slide(fill, use);
  }

  void fill_row(const Row& row, std::byte* to) {
    if (!plan_.x.active) return loader_.load(row, to);
    // The tile's own pixels start on a cache line.
    const std::int64_t halo = plan_.x.line.reach * pixel_bytes_;
    std::byte* centre = row_.data() + round_up(halo, kCacheLine);
    loader_.load(row, centre - halo);
    for (const LinePlan::Branch& branch : plan_.x.branches) {
      kernels_.along(centre - branch.before * pixel_bytes_, tile_.shape[kC], branch.taps, to,
                     bytes_, work_);
      to += pitch_;
    }
  }

  /// Each slab holds the branches of the stage before, `stride` apart from `offset` on.
  void apply(const LinePlan::Stage& stage, const LinePlan::Branch& branch, Slabs slabs,
             std::int64_t offset, std::int64_t stride, const Rows& out) {
    kernels_.across(slabs + (stage.line.reach - branch.before),
                    offset + static_cast<std::int64_t>(branch.from) * stride, branch.taps, out,
                    work_);
  }

  void store(const LinePlan::Stage& stage, const Row& row, std::int64_t count, Slabs slabs,
             std::int64_t offset, std::int64_t stride) {
    storer_.store(row, run_of(tile_), stage.axis, count, [&](std::size_t term, const Rows& out) {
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
  Scratch memory_;
  Workspace work_{memory_.data()};
  Ring rows_;
  Ring planes_;
  Box tile_;
  std::int64_t bytes_ = 0;
};

}  // namespace

void run(const Lines& lines, const Pass& pass) {
  const LinePlan plan(lines, pass.domain.shape);
  const Routines routines(pass, lines.terms.size());
  const std::int64_t reach = plan.x.line.reach + plan.inner.line.reach + plan.outer.line.reach;
  const std::int64_t threads = threads_for(sample_count(pass.output.shape), 2 + reach / 4);
  const Tiling tiling({pass.offset, pass.output.shape}, plan.tile, plan.halo, threads);
  share(tiling.count(), threads, [&](Tasks& tasks) {
    LineWorker worker(lines, pass, plan, routines, tiling.tile());
    while (const auto task = tasks.next()) worker.filter(tiling[*task]);
  });
}

}  // namespace voxmill::cpu
