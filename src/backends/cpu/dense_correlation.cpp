// Dense correlation. A tile slides along the box's slowest axis. Each slab of its ring holds one
// position of that axis with the halo along the others, so the box is a fixed list of offsets.
#include "backends/cpu/halo.hpp"
#include "backends/cpu/hooks.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/cpu/ring.hpp"
#include "backends/cpu/simd/weighted_sums.hpp"
#include "core/job.hpp"
#include "voxmill/graph/operators/correlation.hpp"

namespace voxmill::cpu {
namespace {

using pattern::Correlation;

Axis sliding_axis(const Correlation& box) {
  return box.shape[kT] > 1 ? kT : box.shape[kZ] > 1 ? kZ : kY;
}

Shape largest_tile(const Correlation& box, const Shape& domain) {
  constexpr std::int64_t kRingBytes = 1 << 19;
  const Axis axis = sliding_axis(box);
  const std::int64_t pixel_bytes = domain[kC] * size_of(box.type);
  const std::int64_t row_bytes =
      std::min<std::int64_t>(domain[kX] * pixel_bytes, axis == kY ? 4096 : 2048);
  Shape tile{1, 1, 1, divide_up(row_bytes, pixel_bytes), 1};
  tile[kY] = std::max(kRingBytes / row_bytes / (box.shape[axis] + kSharingRows) / box.shape[kT],
                      2 * box.shape[kY]);
  // Large boxes get short tiles, so that progress is seen.
  tile[axis] = sample_count(box.shape) > 1024 ? 4 * box.shape[axis] + 16 : domain[axis];
  return tile;
}

/// What the threads of a pass share.
template <class T>
struct Slabs {
  Slabs(const Correlation& box, const Shape& tile)
      : axis(sliding_axis(box)), reach(box.reach()), pixel_bytes(tile[kC] * size_of(box.type)) {
    Shape held = padded(tile);
    held[kX] = 1;
    held[kC] = pitch_for((tile[kX] + 2 * reach[kX]) * pixel_bytes + kChunk + kGroup * sizeof(T));
    bytes = checked_bytes(PixelType::uint8, held);
    strides = dense_strides(held);
    strides[kX] = pixel_bytes;
    strides[axis] = 0;
    single = addends(box, 1);
    shared = addends(box, kSharingRows);
  }

  /// The rows of a slab.
  Shape padded(Shape tile) const {
    for (const Axis other : {kZ, kY}) tile[other] += 2 * reach[other];
    tile[axis] = 1;
    return tile;
  }

  std::int64_t offset_of(const Row& row) const {
    return row[kZ] * strides[kZ] + row[kY] * strides[kY];
  }

  std::vector<Addend<T>> addends(const Correlation& box, int rows) const {
    Shape met = box.shape;
    met[axis] += rows - 1;
    std::vector<Addend<T>> list;
    for (std::int64_t n = 0; n < sample_count(met); ++n) {
      const std::int64_t plane = n / met[kY] / met[kX];
      Index place{plane / met[kZ], plane % met[kZ], n % met[kY], n / met[kY] % met[kX], 0};
      Addend<T> addend{.slab =
                           static_cast<std::int32_t>(place[axis] + reach[axis] - box.before[axis])};
      for (const Axis a : {kZ, kY, kX}) {
        addend.offset += (place[a] + reach[a] - box.before[a]) * strides[a];
      }
      for (int i = 0; i < rows; ++i, --place[axis]) {
        addend.weights[i] = static_cast<T>(box.weight(place));
        addend.takers |= (addend.weights[i] != 0 ? 1U : 0U) << i;
      }
      if (addend.takers != 0) list.push_back(addend);
    }
    return list;
  }

  Axis axis;
  Index reach;
  std::int64_t pixel_bytes;
  std::int64_t bytes = 0;
  Index strides{};
  std::vector<Addend<T>> single;
  std::vector<Addend<T>> shared;
};

template <class T>
class Slider {
 public:
  Slider(const Correlation& box, const Pass& pass, const Slabs<T>& slabs, const Routines& routines,
         const Shape& tile)
      : s_(slabs),
        border_(box.border),
        domain_(pass.domain.shape),
        loader_(routines.load, s_.reach[kX], box.border, box.outside),
        storer_(pass, routines.store, box.type, 1, kSharingRows, tile[kX], true),
        ring_({domain_[s_.axis], box.border, s_.reach[s_.axis], kSharingRows}, s_.bytes) {}

  void filter(const Box& tile) {
    loader_.start(tile);
    ring_.start(tile.start[s_.axis], tile.shape[s_.axis]);
    list_rows(tile);
    ring_.slide([&](std::size_t turn, std::byte* slab) { fill(turn, slab); },
                [&](std::int64_t first, std::int64_t count, const std::byte* const* slabs) {
                  if (count == kSharingRows) return store(tile, first, count, slabs);
                  for (std::int64_t i = 0; i < count; ++i) store(tile, first + i, 1, slabs + i);
                });
  }

 private:
  struct Held {
    Row row;
    std::int64_t offset;
  };

  void list_rows(const Box& tile) {
    rows_.clear();
    each_row({{}, s_.padded(tile.shape)}, [&](const Row& place) {
      rows_.push_back({row_in_halo(tile, s_.reach, place, domain_, border_), s_.offset_of(place)});
    });
  }

  void fill(std::size_t turn, std::byte* slab) {
    for (std::size_t k = 0; k < rows_.size(); ++k) {
      const std::size_t later = k + Lookahead::kDistance;
      if (const std::size_t next = turn + later / rows_.size(); next < ring_.turns()) {
        loader_.announce(row_at(next, later % rows_.size()), lookahead_);
      }
      loader_.load(row_at(turn, k), slab + rows_[k].offset);
    }
  }

  const Row& row_at(std::size_t turn, std::size_t k) {
    rows_[k].row[s_.axis] = ring_.position(turn);
    return rows_[k].row;
  }

  void store(const Box& tile, std::int64_t first, std::int64_t count,
             const std::byte* const* slabs) {
    Box face = tile;
    face.start[s_.axis] = first;
    face.shape[s_.axis] = 1;
    const std::int64_t corner = s_.offset_of({0, tile.start[kZ], tile.start[kY]});
    each_row(face, [&](const Row& row) {
      if (s_.single.size() > 1024) stop_if_cancelled();
      storer_.store(row, run_of(tile), s_.axis, count,
                    [&](std::size_t /*result*/, const Rows& out) {
                      add_up<T>(slabs, s_.offset_of(row) - corner,
                                count == 1 ? s_.single : s_.shared, out, lookahead_);
                    });
    });
  }

  const Slabs<T>& s_;
  Border border_;
  Shape domain_;
  Loader loader_;
  Storer storer_;
  Ring ring_;
  Lookahead lookahead_;
  /// The rows of the domain that a slab holds.
  std::vector<Held> rows_;
};

template <class T>
void slide(const Correlation& box, const Pass& pass) {
  const std::int64_t threads =
      threads_for(sample_count(pass.output.shape), 2 + std::ssize(box.weights) / 16);
  const Tiling tiling({pass.offset, pass.output.shape}, largest_tile(box, pass.domain.shape),
                      box.reach(), threads);
  const Slabs<T> slabs(box, tiling.tile());
  const Routines routines(pass, 1);
  share(tiling.count(), threads, [&](Tasks& tasks) {
    Slider<T> slider(box, pass, slabs, routines, tiling.tile());
    while (const auto task = tasks.next()) slider.filter(tiling[*task]);
  });
}

void run(const Correlation& box, const Pass& pass) {
  (box.type == PixelType::float32 ? slide<float> : slide<double>)(box, pass);
}

const Runs<Correlation> kRuns(&run);

}  // namespace
}  // namespace voxmill::cpu
