// Each block of a level is written and halved. The halves wait until they fill a block of the next
// level, and the thread that brings the last one carries on with that.
#include <algorithm>
#include <map>
#include <mutex>
#include <numeric>

#include "core/copy.hpp"
#include "core/grid.hpp"
#include "io/pyramid.hpp"
#include "io/stash.hpp"

namespace voxmill::io {
namespace {

/// Of eight samples. An integer is rounded to the nearest, and from halfway to the even one.
template <class T, class Sum>
T mean_of(Sum sum) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(sum / 8);
  } else {
    return static_cast<T>((sum + 3 + ((sum >> 3) & 1)) >> 3);
  }
}

/// Sums eight samples, of which some are the same along an axis that is not halved or that ends.
template <class T>
void blend(const Buffer& fine, const Index& factor, const Buffer& coarse) {
  using Wide = std::conditional_t<sizeof(T) <= 2, std::int32_t,
                                  std::conditional_t<sizeof(T) == 4, std::int64_t, __int128_t>>;
  using Sum = std::conditional_t<std::is_floating_point_v<T>, double, Wide>;
  const auto to_second = [&](Axis axis, std::int64_t first) {
    return factor[axis] == 2 && first + 1 < fine.shape[axis] ? fine.strides[axis] : 0;
  };
  Shape rows = coarse.shape;
  const std::int64_t count = std::exchange(rows[kX], 1);
  each_index(rows, [&](const Index& at) {
    const Index first{at[kT], at[kZ] * factor[kZ], at[kY] * factor[kY], 0, at[kC]};
    const T* const from = fine.data<T>(first);
    T* const to = coarse.data<T>(at);
    const std::int64_t y = to_second(kY, first[kY]);
    const std::int64_t z = to_second(kZ, first[kZ]);
    const auto column = [&](std::int64_t k) {
      return (Sum(from[k]) + Sum(from[k + y])) + (Sum(from[k + z]) + Sum(from[k + z + y]));
    };
    std::int64_t x = 0;
    if (factor[kX] == 2 && fine.strides[kX] == 1 && coarse.strides[kX] == 1) {
      for (const std::int64_t pairs = fine.shape[kX] / 2; x < pairs; ++x) {
        to[x] = mean_of<T>(column(2 * x) + column(2 * x + 1));
      }
    }
    for (; x < count; ++x) {
      const std::int64_t k = x * factor[kX] * fine.strides[kX];
      to[x * coarse.strides[kX]] =
          mean_of<T>(column(k) + column(k + to_second(kX, x * factor[kX])));
    }
  });
}

Buffer halved(Buffer fine, const Index& factor, const Shape& shape, bool blends) {
  Buffer coarse = allocate_host(fine.type, shape);
  if (blends) {
    with_sample(fine.type, [&]<class T>(T /*zero*/) { blend<T>(fine, factor, coarse); });
  } else {
    fine.shape = shape;
    for (const Axis axis : kAllAxes) fine.strides[axis] *= factor[axis];
    copy_samples_serially(fine, coarse);
  }
  return coarse;
}

class PyramidSink final : public graph::Sink {
 public:
  PyramidSink(const Pyramid& pyramid, std::vector<std::shared_ptr<graph::Sink>> sinks)
      : levels_(sinks.size()), blends_(pyramid.blends) {
    for (std::size_t k = 0; k < levels_.size(); ++k) {
      Level& level = levels_[k];
      level.sink = std::move(sinks[k]);
      level.shape = pyramid.levels[k].shape;
      level.chunk = level.sink->chunk().value();
      const Shape& next = pyramid.levels[std::min(k + 1, levels_.size() - 1)].shape;
      for (const Axis axis : kAllAxes) {
        level.factor[axis] = next[axis] < level.shape[axis] ? 2 : 1;
        level.block[axis] =
            std::min(std::lcm(level.chunk[axis], level.factor[axis]), level.shape[axis]);
      }
    }
  }

  std::optional<Shape> chunk() const override { return levels_[0].block; }
  void write(const Box& box, const Buffer& pixels) override { write_block(0, box, pixels); }
  void finish() override {
    for (std::size_t k = levels_.size(); k-- > 0;) levels_[k].sink->finish();
  }

 private:
  struct Gathering {
    std::int64_t samples = 0;
    std::vector<std::pair<Box, Stash::Ticket>> parts;
  };
  struct Level {
    std::shared_ptr<graph::Sink> sink;
    Shape shape{};
    Shape chunk{};
    /// 2 along the axes that the next level halves.
    Index factor{};
    /// Whole chunks, and whole voxels of the next level.
    Shape block{};
    /// By the start of their block.
    std::map<Index, Gathering> waiting;
  };

  void write_block(std::size_t number, const Box& box, const Buffer& pixels) {
    const Level& level = levels_[number];
    const Grid chunks(box, level.chunk);
    for (std::int64_t k = 0; k < chunks.count(); ++k) {
      level.sink->write(chunks[k], pixels.crop(relative(chunks[k], box.start)));
    }
    if (number + 1 == levels_.size()) return;

    Box coarse;
    for (const Axis axis : kAllAxes) {
      coarse.start[axis] = box.start[axis] / level.factor[axis];
      coarse.shape[axis] = divide_up(box.shape[axis], level.factor[axis]);
    }
    const Level& next = levels_[number + 1];
    // A half that is rounded down leaves the last voxel out.
    coarse = overlap(coarse, {{}, next.shape});
    if (sample_count(coarse.shape) == 0) return;
    const Grid blocks(rounded_out(coarse, next.block, next.shape), next.block);
    for (std::int64_t k = 0; k < blocks.count(); ++k) {
      const Box part = overlap(coarse, blocks[k]);
      Box source = relative(part, coarse.start);
      for (const Axis axis : kAllAxes) {
        source.start[axis] *= level.factor[axis];
        source.shape[axis] *= level.factor[axis];
      }
      gather(
          number + 1, blocks[k], part,
          halved(pixels.crop(overlap(source, {{}, box.shape})), level.factor, part.shape, blends_));
    }
  }

  void gather(std::size_t number, const Box& block, const Box& part, Buffer pixels) {
    if (part == block) return write_block(number, block, pixels);
    const PixelType type = pixels.type;
    Stash::Ticket ticket = stash_.put(std::move(pixels));
    std::unique_lock lock(mutex_);
    Gathering& gathering = levels_[number].waiting[block.start];
    gathering.parts.emplace_back(relative(part, block.start), std::move(ticket));
    gathering.samples += sample_count(part.shape);
    if (gathering.samples < sample_count(block.shape)) return;
    const auto complete = levels_[number].waiting.extract(block.start);
    lock.unlock();

    const Buffer whole = allocate_host(type, block.shape);
    for (auto& [box, held] : complete.mapped().parts) {
      copy_samples_serially(stash_.take(std::move(held)), whole.crop(box));
    }
    write_block(number, block, whole);
  }

  std::vector<Level> levels_;
  bool blends_;
  Stash stash_;
  std::mutex mutex_;
};

}  // namespace

std::shared_ptr<graph::Sink> pyramid_sink(const Pyramid& pyramid,
                                          std::vector<std::shared_ptr<graph::Sink>> sinks) {
  if (sinks.size() == 1) return sinks[0];
  return std::make_shared<PyramidSink>(pyramid, std::move(sinks));
}

}  // namespace voxmill::io
