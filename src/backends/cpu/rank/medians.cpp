// Medians of 3x3, 5x5 and 3x3x3 (simd/medians.cpp).
#include <algorithm>
#include <numeric>

#include "backends/cpu/rank/methods.hpp"
#include "backends/cpu/rank/tiles.hpp"
#include "backends/cpu/simd/ranks.hpp"
#include "voxmill/expr/order.hpp"

namespace voxmill::cpu {
namespace {

std::vector<std::int64_t> first_layer(const Members& members, Axis axis, const Index& strides) {
  Shape face = members.shape;
  face[axis] = 1;
  std::vector<std::int64_t> layer;
  each_index(face, [&](const Index& at) { layer.push_back(dot(at, strides)); });
  return layer;
}

// Whether the hooks do no more than turn samples into keys and back.
bool only_orders(const Pass& pass, PixelType keys) {
  const PixelType type = pass.output.type;
  if (pass.load.inputs.size() != 1 || pass.load.inputs[0].type != type) return false;
  if (type == keys)
    return pass.load.program.copied_input() == 0 && pass.store.program.copied_input() == 0;
  const auto is = [](const expr::Program& program, const expr::Value& value) {
    const expr::Program other = compile(value);
    return program.code == other.code && program.outputs == other.outputs;
  };
  return expr::key_type(type) == keys &&
         is(pass.load.program, expr::to_key(expr::input(0, type))) &&
         is(pass.store.program, expr::from_key(expr::input(0, keys), type));
}

/// A flat median takes about as long as a copy. So where it can, it reads the input and writes the
/// output in place, and only the frame of each band of rows goes through the hooks.
class InPlace {
 public:
  InPlace(const pattern::Rank& rank, const Pass& pass, const Members& members)
      : pass_(pass),
        members_(members),
        output_(pass),
        margin_(kCacheLine / std::gcd(kCacheLine, output_.pitch(kX))) {
    const bool is_flat = members.shape[kY] * members.shape[kX] == members.count;
    if (!is_flat || pass.output.shape[kX] < 4 * margin_ || !only_orders(pass, rank.type)) return;
    const Buffer& input = pass.load.inputs[0];
    for (const Axis axis : kAllAxes) strides_[axis] = input.strides[axis] * size_of(input.type);
    if (strides_[kX] != output_.pitch(kX) || (input.shape[kC] > 1 && input.strides[kC] != 1))
      return;
    layer_ = first_layer(members, kY, strides_);
    kernel_ = find_median(members.count, input.type);
  }

  bool applies() const { return kernel_ != nullptr; }

  /// Calls `through_hooks` with the parts of `band` that are left.
  void filter(const Box& band, const auto& through_hooks) const {
    Box clear{{}, pass_.domain.shape};
    for (const Axis axis : kAllAxes) {
      clear.start[axis] -= members_.first[axis];
      clear.shape[axis] -= members_.shape[axis] - 1;
    }
    Box inner = overlap(band, clear);
    const std::int64_t end = inner.end(kX);
    inner.start[kX] = band.start[kX] + round_up(inner.start[kX] - band.start[kX], margin_);
    inner.shape[kX] = (end - inner.start[kX]) / margin_ * margin_;
    if (std::ranges::min(inner.shape) <= 0) return through_hooks(band);

    Rows out{output_.address({inner.start[kT], inner.start[kZ], inner.start[kY]}, run_of(inner)),
             output_.pitch(kY), inner.shape[kY], inner.shape[kX] * output_.pitch(kX)};
    out.streamed = is_streamed(pass_.output) &&
                   (reinterpret_cast<std::intptr_t>(out.data) | out.pitch) % kCacheLine == 0;
    kernel_(pass_.load.inputs[0].address(inner.start) + dot(members_.first, strides_), strides_[kY],
            layer_.data(), out);
    Box rest = band;
    for (const Axis axis : {kY, kX}) {
      Box side = rest;
      side.shape[axis] = inner.start[axis] - band.start[axis];
      through_hooks(side);
      side.start[axis] = inner.end(axis);
      side.shape[axis] = band.end(axis) - inner.end(axis);
      through_hooks(side);
      rest.start[axis] = inner.start[axis];
      rest.shape[axis] = inner.shape[axis];
    }
  }

 private:
  const Pass& pass_;
  const Members& members_;
  OutputMap output_;
  /// The fewest pixels that fill whole cache lines.
  std::int64_t margin_;
  Index strides_{};
  std::vector<std::int64_t> layer_;
  MedianKernel kernel_ = nullptr;
};

}  // namespace

bool fits_registers(const pattern::Rank& rank, const Members& members) {
  const auto sides_of = [&](int length) { return std::ranges::count(members.shape, length); };
  const bool is_cube = (members.count == 9 && sides_of(3) == 2) ||
                       (members.count == 27 && sides_of(3) == 3) ||
                       (members.count == 25 && sides_of(5) == 2);
  return is_cube && members.is_box() && rank.rank == members.count / 2;
}

void rank_in_registers(const pattern::Rank& rank, const Pass& pass, const Members& members) {
  const RankTiles::Wish wish = RankTiles::for_network(rank, pass, members);
  const RankTiles tiles(rank, pass, members, wish);
  const std::vector<std::int64_t> layer = first_layer(members, wish.axis, tiles.strides);
  const MedianKernel kernel = find_median(members.count, rank.type);
  const auto filter = [&](RankTiles::Worker& worker, const Box& tile) {
    const std::byte* corner = worker.load(tile);
    worker.store(tile, [&](const Index& first, const Rows& out) {
      kernel(corner + dot(first, tiles.strides), tiles.strides[wish.axis], layer.data(), out);
    });
  };
  const InPlace in_place(rank, pass, members);
  if (!in_place.applies()) {
    return tiles.share(0, [&](Tasks& tasks) {
      RankTiles::Worker worker(tiles);
      while (const auto task = tasks.next()) filter(worker, tiles[*task]);
    });
  }
  // The processor follows only so many rows at once.
  const std::int64_t rows = size_of(rank.type) < 4 ? 8 : 16;
  const Shape& shape = pass.output.shape;
  const Grid bands({pass.offset, shape}, {1, 1, rows, shape[kX], shape[kC]});
  share(bands.count(), threads_for(sample_count(shape), 2), [&](Tasks& tasks) {
    RankTiles::Worker worker(tiles);
    while (const auto task = tasks.next()) {
      in_place.filter(bands[*task], [&](const Box& part) {
        const Grid pieces(part, tiles.tile());
        for (std::int64_t k = 0; k < pieces.count(); ++k) filter(worker, pieces[k]);
      });
    }
  });
}

}  // namespace voxmill::cpu
