// Maxima over chords: a tile is marched through, with a ring of the planes that are under way.
#include <algorithm>

#include "backends/cpu/chord_plan.hpp"
#include "backends/cpu/hooks.hpp"
#include "backends/cpu/passes.hpp"
#include "core/job.hpp"

namespace voxmill::cpu {
namespace {

using pattern::Dilation;

class ChordWorker {
 public:
  ChordWorker(const Dilation& dilation, const Pass& pass, const ChordPlan& plan,
              const Routines& routines, const Shape& tile)
      : plan_(plan),
        kernels_(find_dilation(dilation.type)),
        domain_(pass.domain.shape),
        border_(dilation.border),
        face_(face_of(tile)),
        pitch_(pitch_for(tile[kX] * plan.pixel_bytes)),
        loader_(routines.load, plan.reach[kX], dilation.border, dilation.outside),
        storer_(pass, routines.store, dilation.type, 1, 1, tile[kX], true),
        table_((face_[kZ] + 2 * plan.reach[kZ]) * plan.strides[kZ] + 2 * plan.pitch),
        ring_(plan.depth * plane_bytes() + pitch_) {
    for (std::int64_t k = 0; k < 2 * plan.depth; ++k) {
      planes_.push_back(ring_.data() + pitch_ + k % plan.depth * plane_bytes());
    }
  }

  void filter(const Box& tile) {
    tile_ = tile;
    loader_.start(tile);
    padded_ = face_of(tile.shape);
    for (const Axis axis : {kZ, kY}) padded_[axis] += 2 * plan_.reach[axis];
    Place coming;
    for (std::size_t k = 0; k < Lookahead::kDistance; ++k) advance(coming);
    const std::int64_t steps = tile.shape[plan_.axis] + plan_.depth - 1;
    for (Place place; place.step < steps; advance(place), advance(coming)) {
      if (plan_.depth > 32) stop_if_cancelled();
      if (coming.step < steps) loader_.announce(source_of(coming), lookahead_);
      take_in(place);
      if (place.z >= 2 * plan_.reach[kZ] && place.y >= 2 * plan_.reach[kY]) merge(place);
    }
  }

 private:
  /// A row of the table, at a step of the march.
  struct Place {
    std::int64_t step = 0;
    std::int64_t z = 0;
    std::int64_t y = 0;
  };

  Shape face_of(Shape shape) const {
    shape[plan_.axis] = 1;
    return shape;
  }
  std::int64_t plane_bytes() const { return pitch_ * (face_[kZ] * face_[kY] | 1); }

  void advance(Place& place) const {
    if (++place.y < padded_[kY]) return;
    place = place.z + 1 < padded_[kZ] ? Place{place.step, place.z + 1} : Place{place.step + 1};
  }

  Row source_of(const Place& place) const {
    Row row{tile_.start[kT], tile_.start[kZ] + place.z - plan_.reach[kZ],
            tile_.start[kY] + place.y - plan_.reach[kY]};
    row[plan_.axis] += plan_.first + place.step;
    for (const Axis axis : {kT, kZ, kY}) {
      if (row[axis] < 0 || row[axis] >= domain_[axis])
        row[axis] = fold(row[axis], domain_[axis], border_);
    }
    return row;
  }

  // Levels are widened over the halo too. What that reads past a row's ends reaches no chord.
  std::byte* levels_at(std::int64_t z, std::int64_t y) const {
    return table_.data() + plan_.pitch + z * plan_.strides[kZ] + y * plan_.strides[kY];
  }

  void take_in(const Place& place) {
    std::byte* level = levels_at(place.z, place.y);
    loader_.load(source_of(place), level + plan_.lead - plan_.reach[kX] * plan_.pixel_bytes);
    const std::int64_t bytes = 2 * plan_.lead + tile_.shape[kX] * plan_.pixel_bytes;
    for (const std::vector<std::int64_t>& reads : plan_.widenings) {
      lookahead_.advance();
      kernels_.widen(reads, level += plan_.pitch, bytes);
    }
  }

  /// `place` is the last row of the table that the output's row needs.
  void merge(const Place& place) {
    const std::int64_t z = place.z - 2 * plan_.reach[kZ];
    const std::int64_t y = place.y - 2 * plan_.reach[kY];
    const auto produce = [&](std::size_t /*result*/, const Rows& out) {
      kernels_.merge(
          plan_.merges, levels_at(z + plan_.reach[kZ], y + plan_.reach[kY]) + plan_.lead,
          std::span(planes_).subspan(plan_.depth - 1 - place.step % plan_.depth, plan_.depth),
          (z * face_[kY] + y) * pitch_, out, lookahead_);
    };
    const std::int64_t complete = place.step - (plan_.depth - 1);
    if (complete < 0) return produce(0, {ring_.data(), 0, 1, tile_.shape[kX] * plan_.pixel_bytes});
    Row row{tile_.start[kT], tile_.start[kZ] + z, tile_.start[kY] + y};
    row[plan_.axis] += complete;
    storer_.store(row, run_of(tile_), kY, 1, produce);
  }

  const ChordPlan& plan_;
  DilationKernels kernels_;
  Shape domain_;
  Border border_;
  Shape face_;
  std::int64_t pitch_;
  Loader loader_;
  Storer storer_;
  Scratch table_;
  /// A row for results that lie before the tile, and then the planes.
  Scratch ring_;
  /// Twice round the ring.
  std::vector<std::byte*> planes_;
  Lookahead lookahead_;
  Box tile_;
  Shape padded_{};
};

void run_dilation(const Dilation& dilation, const Pass& pass) {
  ChordPlan plan(dilation, pass.domain.shape[kC]);
  const std::int64_t threads =
      threads_for(sample_count(pass.output.shape), 2 + std::ssize(dilation.chords) / 16);
  Index halo{0, plan.reach[kZ], plan.reach[kY], plan.reach[kX]};
  halo[plan.axis] = plan.depth - 1;
  const Tiling tiling({pass.offset, pass.output.shape}, plan.largest, halo, threads);
  plan.lay_out(tiling.tile());
  const Routines routines(pass, 1);
  share(tiling.count(), threads, [&](Tasks& tasks) {
    ChordWorker worker(dilation, pass, plan, routines, tiling.tile());
    while (const auto task = tasks.next()) worker.filter(tiling[*task]);
  });
}

const Runs<Dilation> kRuns(&run_dilation);

}  // namespace
}  // namespace voxmill::cpu
