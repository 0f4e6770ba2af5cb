// A task's lines go into a panel, side by side, so lines along x are turned on the way in and out.
// A long line takes several panels: a first sweep keeps the forward states at the start of each.
#include "backends/cpu/simd/recursion.hpp"

#include <cstring>

#include "backends/cpu/hooks.hpp"
#include "backends/cpu/passes.hpp"
#include "voxmill/graph/operators/recursion.hpp"

namespace voxmill::cpu {
namespace {

constexpr std::int64_t kPanelRows = 32 * pattern::Recursion::kStretch;
constexpr std::int64_t kPanelBytes = 512 << 10;

class Worker {
 public:
  Worker(const pattern::Recursion& recursion, const Pass& pass, const Routines& routines,
         const Shape& tile)
      : recursion_(recursion),
        numbers_(recursion.numbers()),
        kernels_(find_recursion(pass.load.program.type())),
        axis_(recursion.axis),
        length_(pass.domain.shape[axis_]),
        rows_(std::min(length_, kPanelRows)),
        output_{pass.offset, pass.output.shape},
        size_(size_of(pass.load.program.type())),
        pixel_(size_ * tile[kC]),
        pitch_(pitch_for(round_up(sample_count(tile), kGroup) * size_)),
        interpreter_(routines.load),
        storer_(pass, routines.store, pass.load.program.type(), 1, 1,
                axis_ == kX ? rows_ : tile[kX], true),
        panel_(rows_ * pitch_),
        row_(axis_ == kX ? rows_ * pixel_ + kGroup * size_ : 0),
        states_((divide_up(length_, rows_) + 1) * 4 * pitch_),
        work_(rows_ * kChunk) {}

  /// `lines` has length 1 along the axis.
  void run(const Box& lines) {
    lines_ = lines;
    const std::int64_t panels = divide_up(length_, rows_);
    const auto states = [&](std::int64_t k) { return states_.data() + k * 4 * pitch_; };
    enter(0, 1, states(0));
    for (std::int64_t k = 1; k < panels; ++k) {
      std::memcpy(states(k), states(k - 1), 4 * pitch_);
      kernels_.absorb(numbers_.data(), load((k - 1) * rows_, rows_), true, states(k));
    }
    enter(length_ - 1, -1, states(panels));
    for (std::int64_t k = panels - 1; k >= 0; --k) {
      const Panel panel = load(k * rows_, std::min(rows_, length_ - k * rows_));
      kernels_.filter(numbers_.data(), panel, states(k), states(panels), work_.data());
      store(k * rows_, panel.count);
    }
  }

 private:
  /// Finds the states with which a direction enters the lines at `edge`.
  void enter(std::int64_t edge, std::int64_t direction, std::byte* states) {
    const auto origin = [&](std::int64_t left) {
      return fold(edge - direction * left, length_, recursion_.border);
    };
    kernels_.start(numbers_.data(), load(origin(recursion_.lead), 1), states);
    // Between one turn of the border and the next, origins are evenly spaced.
    for (std::int64_t left = recursion_.lead, count = 0; left > 0; left -= count) {
      const std::int64_t first = origin(left);
      const std::int64_t step = std::clamp<std::int64_t>(origin(left - 1) - first, -1, 1);
      count = 1;
      while (count < std::min(left, rows_) && origin(left - count) == first + count * step) ++count;
      const std::int64_t least = std::min(first, first + (count - 1) * step);
      const Panel held = load(least, step == 0 ? 1 : count);
      kernels_.absorb(numbers_.data(),
                      {held.data + (first - least) * pitch_, step * pitch_, count, held.bytes},
                      false, states);
    }
  }

  /// A position of -1 gives a constant border.
  Panel load(std::int64_t first, std::int64_t count) {
    const Panel panel{panel_.data(), pitch_, count, sample_count(lines_.shape) * size_};
    if (first < 0) {
      fill(panel.data, sample_count(lines_.shape), &recursion_.outside, size_);
      return panel;
    }
    const Box box = part(first, count);
    std::byte* to = panel.data;
    each_row(box, [&](const Row& row) {
      interpreter_.write(row, run_of(box), axis_ == kX ? row_.data() : to, Target::padded);
      for (std::int64_t at = 0; axis_ == kX && at < pixel_; at += size_)
        copy_strided(row_.data() + at, pixel_, to + at, pitch_, count, size_);
      to += axis_ == kX ? pixel_ : pitch_;
    });
    return panel;
  }

  void store(std::int64_t first, std::int64_t count) {
    const Box box = overlap(part(first, count), output_);
    if (sample_count(box.shape) == 0) return;
    const std::byte* from = panel_.data() + (box.start[axis_] - first) * pitch_;
    each_row(box, [&](const Row& row) {
      storer_.store(row, run_of(box), kY, 1, [&](std::size_t /*result*/, const Rows& rows) {
        for (std::int64_t at = 0; axis_ == kX && at < pixel_; at += size_)
          copy_strided(from + at, pitch_, rows.data + at, pixel_, box.shape[kX], size_);
        if (axis_ == kX) return;
        const std::int64_t bytes = box.shape[kX] * pixel_;
        rows.streamed ? stream_copy(rows.data, from, bytes)
                      : static_cast<void>(std::memcpy(rows.data, from, bytes));
      });
      from += axis_ == kX ? pixel_ : pitch_;
    });
  }

  Box part(std::int64_t first, std::int64_t count) const {
    Box box = lines_;
    box.start[axis_] = first;
    box.shape[axis_] = count;
    return box;
  }

  const pattern::Recursion& recursion_;
  std::vector<double> numbers_;
  RecursionKernels kernels_;
  Axis axis_;
  std::int64_t length_;
  std::int64_t rows_;
  Box output_;
  std::int64_t size_;
  std::int64_t pixel_;
  std::int64_t pitch_;
  Interpreter interpreter_;
  Storer storer_;
  Scratch panel_;
  Scratch row_;
  Scratch states_;
  Scratch work_;
  Box lines_;
};

void run(const pattern::Recursion& recursion, const Pass& pass) {
  const Routines routines(pass, 1);
  Box lines{pass.offset, pass.output.shape};
  lines.shape[recursion.axis] = 1;
  const std::int64_t size = size_of(pass.load.program.type());
  const std::int64_t rows = std::min(pass.domain.shape[recursion.axis], kPanelRows);
  Shape largest = kOneSample;
  if (recursion.axis == kX) {
    largest = leading_voxels(lines.shape, kChunk / 2 / size);
  } else {
    largest[kX] = divide_up(kPanelBytes / rows / size, lines.shape[kC]);
  }
  const std::int64_t threads = threads_for(sample_count(pass.domain.shape), 8);
  const Tiling tiling(lines, largest, {}, recursion.axis == kX ? 1 : threads);
  share(tiling.count(), threads, [&](Tasks& tasks) {
    Worker worker(recursion, pass, routines, tiling.tile());
    while (const auto task = tasks.next()) worker.run(tiling[*task]);
  });
}

const Runs<pattern::Recursion> kRuns(&run);

}  // namespace
}  // namespace voxmill::cpu
