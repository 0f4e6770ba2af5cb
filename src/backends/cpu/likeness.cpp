// A tile slides along z through a ring of planes, which hold their halos and keep channels apart.
#include "backends/cpu/simd/likeness.hpp"

#include <utility>

#include "backends/cpu/hooks.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/cpu/ring.hpp"
#include "core/job.hpp"

namespace voxmill::cpu {
namespace {

class Worker {
 public:
  Worker(const pattern::Likeness& likeness, const Pass& pass, const Routines& routines,
         std::span<const pattern::Likeness::Neighbour> neighbours, const Shape& tile,
         std::int64_t first_channel)
      : likeness_(likeness),
        neighbours_(neighbours),
        kernel_(find_likeness(likeness, pass.load.program.type())),
        shape_(pass.domain.shape),
        first_channel_(first_channel),
        reach_(likeness.reach()),
        size_(size_of(pass.load.program.type())),
        margin_(round_up(reach_[kX] * size_, kCacheLine)),
        pitch_(pitch_for(2 * margin_ + round_up(tile[kX], kGroup) * size_ + kChunk)),
        channel_pitch_(pitch_ * (tile[kY] + 2 * reach_[kY])),
        loader_(routines.load, reach_[kX], likeness.border, 0),
        storer_(pass, routines.store, pass.load.program.type(), 1, 1, tile[kX], false),
        ring_({shape_[kZ], likeness.border, reach_[kZ],
               likeness.patch[kZ] > 0 ? Brick::kMostPlanes : 1},
              channel_pitch_ * shape_[kC]),
        row_(loader_.bytes(tile[kX]) + kGroup * size_),
        results_(Brick::kMostPlanes * Brick::kMostRows * shape_[kC] * pitch_),
        work_(likeness_work(likeness)) {}

  void run(const Box& tile) {
    loader_.start(tile);
    ring_.start(tile.start[kZ], tile.shape[kZ]);
    ring_.slide(
        [&](std::size_t turn, std::byte* plane) { load_plane(tile, ring_.position(turn), plane); },
        [&](std::int64_t z, std::int64_t count, std::byte* const* planes) {
          Box part = tile;
          part.start[kZ] = z;
          part.shape[kZ] = count;
          for (; part.start[kY] < tile.end(kY); part.start[kY] += Brick::kMostRows) {
            part.shape[kY] = std::min(Brick::kMostRows, tile.end(kY) - part.start[kY]);
            stop_if_cancelled();
            filter(part, planes + reach_[kZ], part.start[kY] - tile.start[kY] + reach_[kY]);
            store(part);
          }
        });
  }

 private:
  void load_plane(const Box& tile, std::int64_t z, std::byte* plane) {
    std::byte* to = plane + margin_ - reach_[kX] * size_;
    for (std::int64_t y = tile.start[kY] - reach_[kY]; y < tile.end(kY) + reach_[kY]; ++y) {
      loader_.load({tile.start[kT], z, fold(y, shape_[kY], likeness_.border)}, row_.data());
      for (std::int64_t c = 0; c < shape_[kC]; ++c) {
        copy_strided(row_.data() + c * size_, shape_[kC] * size_, to + c * channel_pitch_, size_,
                     tile.shape[kX] + 2 * reach_[kX], size_);
      }
      to += pitch_;
    }
  }

  /// `row` is where `part` begins in each of the planes.
  void filter(const Box& part, const std::byte* const* planes, std::int64_t row) const {
    for (std::int64_t c = 0; c < shape_[kC]; c += likeness_.channels) {
      kernel_(likeness_, neighbours_,
              {planes, c * channel_pitch_ + row * pitch_ + margin_, pitch_, channel_pitch_,
               part.shape[kZ], part.shape[kY], part.shape[kX] * size_, results_.data() + c * pitch_,
               shape_[kC]},
              work_.data());
    }
  }

  void store(const Box& part) {
    const std::int64_t channels = part.shape[kC];
    const std::byte* from = results_.data() + first_channel_ * pitch_;
    each_row(part, [&](const Row& row) {
      storer_.store(row, run_of(part), kY, 1, [&](std::size_t /*result*/, const Rows& rows) {
        for (std::int64_t c = 0; c < channels; ++c) {
          copy_strided(from + c * pitch_, size_, rows.data + c * size_, channels * size_,
                       part.shape[kX], size_);
        }
      });
      from += shape_[kC] * pitch_;
    });
  }

  const pattern::Likeness& likeness_;
  std::span<const pattern::Likeness::Neighbour> neighbours_;
  LikenessKernel kernel_;
  Shape shape_;
  /// Of the output, which may take only some of the channels that share their weights.
  std::int64_t first_channel_;
  Index reach_;
  std::int64_t size_;
  std::int64_t margin_;
  std::int64_t pitch_;
  std::int64_t channel_pitch_;
  Loader loader_;
  Storer storer_;
  Ring ring_;
  Scratch row_;
  Scratch results_;
  Scratch work_;
};

void run(const pattern::Likeness& likeness, const Pass& given) {
  Pass pass = given;
  const std::int64_t first_channel = std::exchange(pass.offset[kC], 0);
  const auto neighbours = likeness.neighbours(pass.load.program.type());
  const Routines routines(pass, 1);
  const Box box{pass.offset, pass.output.shape};
  // Loading a halo costs little beside the weights, and short tasks can be cancelled soon.
  const Shape largest{1, 32, 32, box.shape[kC] > 16 ? kGroup : 256, 1};
  const std::int64_t threads = threads_for(sample_count(box.shape), 4 * std::ssize(neighbours));
  const Tiling tiling(box, largest, {}, threads);
  share(tiling.count(), threads, [&](Tasks& tasks) {
    Worker worker(likeness, pass, routines, neighbours, tiling.tile(), first_channel);
    while (const auto task = tasks.next()) worker.run(tiling[*task]);
  });
}

const Runs<pattern::Likeness> kRuns(&run);

}  // namespace
}  // namespace voxmill::cpu
