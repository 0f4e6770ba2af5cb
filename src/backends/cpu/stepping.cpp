// A tile marches along z, or along y if the stencil is flat. The field after each step is a
// *level*, and has a ring of the planes or rows that the next step still needs. Level 0 is the
// input.
#include "backends/cpu/stepping.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "backends/cpu/interpreter.hpp"
#include "backends/cpu/tiling.hpp"

namespace voxmill::cpu {
namespace {

constexpr std::int64_t kRingBytes = 640 << 10;
constexpr std::int64_t kRowBytes = 4 << 10;

/// The hook with each read of the field as a result of the pattern, so that rings can supply it.
struct Tapped {
  explicit Tapped(const Hook& load) : hook(load) {
    const auto is_tap = [](const expr::Instruction& step) {
      return step.op == expr::Op::input && step.immediate == 0;
    };
    const auto count = std::ranges::count_if(hook.program.code, is_tap);
    for (expr::Instruction& step : hook.program.code) {
      if (is_tap(step)) {
        step.immediate = offsets.size();
        offsets.push_back(std::exchange(step.offset, {}));
      } else if (step.op == expr::Op::input) {
        step.immediate += count;
      }
    }
  }

  Hook hook;
  std::vector<expr::Offset> offsets;
};

/// What the threads of a pass share.
struct Schedule {
  Schedule(const pattern::Stencil& stencil, const Pass& pass)
      : steps(stencil.steps),
        border(stencil.border),
        shape(pass.domain.shape),
        reach(pass.load.program.reach()),
        march(reach[kZ] > 0 ? kZ : kY),
        pixel_bytes(size_of(pass.load.inputs[0].type) * shape[kC]),
        tapped(pass.load),
        routine(tapped.hook, {pass.domain, border, tapped.offsets.size()}),
        field(pass.load.inputs[0], {}, border) {}

  std::int64_t halo(Axis axis) const { return steps * reach[axis]; }
  std::int64_t slots() const { return 2 * reach[march] + 1; }

  Shape largest_tile(Shape tile) const {
    tile[kT] = 1;
    tile[kX] = std::min(tile[kX], std::max(kRowBytes / pixel_bytes, kGroup));
    const std::int64_t rows = kRingBytes / (steps * slots() * tile[kX] * pixel_bytes);
    if (march == kY) tile[kZ] = 1;
    if (march == kZ) tile[kY] = std::max(rows - halo(kY), 4 * halo(kY) + 1);
    tile[march] = std::max<std::int64_t>(256, 32 * halo(march));
    return tile;
  }

  int steps;
  Border border;
  Shape shape;
  Index reach;
  Axis march;
  std::int64_t pixel_bytes;
  Tapped tapped;
  Routine routine;
  Source field;
};

class Stepper {
 public:
  Stepper(const Schedule& schedule, const Pass& pass, const Shape& tile)
      : s_(schedule),
        output_(pass),
        target_(is_streamed(pass.output) ? Target::streamed : Target::exact),
        margin_(round_up(s_.halo(kX) * s_.pixel_bytes, kCacheLine)),
        pitch_(pitch_for(2 * margin_ + tile[kX] * s_.pixel_bytes +
                         kGroup * size_of(pass.load.inputs[0].type))),
        slot_bytes_(pitch_ * (s_.march == kZ ? tile[kY] + 2 * s_.halo(kY) : 1)),
        rings_(s_.steps * s_.slots() * slot_bytes_),
        interpreter_(s_.routine),
        taps_(s_.tapped.offsets.size()) {}

  // Each level follows the one before at the stencil's reach along z and y, row by row, so that
  // memory is read at an even pace while the levels are computed.
  void run(const Box& tile) {
    start(tile);
    const Box& first = boxes_[0];
    for (std::int64_t z = first.start[kZ]; z < tile.end(kZ) + s_.halo(kZ); ++z) {
      for (std::int64_t y = first.start[kY]; y < tile.end(kY) + s_.halo(kY); ++y) {
        for (int level = 0; level <= s_.steps; ++level) {
          const Box& box = boxes_[level];
          const Row row{tile.start[kT], z - level * s_.reach[kZ], y - level * s_.reach[kY]};
          const auto holds = [&](Axis axis) {
            return row[axis] >= box.start[axis] && row[axis] < box.end(axis);
          };
          if (!holds(kZ) || !holds(kY)) continue;
          make_row(level, row, run_of(box));
          if (level < 2) prefetch(level, row);
        }
      }
    }
  }

 private:
  // Past the edges, a border that wraps is computed like the rest; any other repeats what is
  // inside.
  bool wraps() const { return s_.border == Border::wrap; }
  std::int64_t origin_of(std::int64_t at, Axis axis) const {
    return wraps() ? at : fold(at, s_.shape[axis], s_.border);
  }

  void start(const Box& tile) {
    tile_ = tile;
    boxes_.assign(s_.steps + 1, tile);
    for (int level = 0; level < s_.steps; ++level) {
      for (const Axis axis : {kZ, kY, kX}) {
        const std::int64_t halo = (s_.steps - level) * s_.reach[axis];
        const std::int64_t first = tile.start[axis] - halo;
        const std::int64_t end = tile.end(axis) + halo;
        Box& box = boxes_[level];
        box.start[axis] = wraps() ? first : std::max<std::int64_t>(first, 0);
        box.shape[axis] = (wraps() ? end : std::min(end, s_.shape[axis])) - box.start[axis];
      }
    }
    for (const Axis axis : {kZ, kY}) {
      places_[axis].clear();
      const std::int64_t first = tile.start[axis] - s_.halo(axis);
      for (std::int64_t at = first; at < tile.end(axis) + s_.halo(axis); ++at) {
        const std::int64_t number = std::max<std::int64_t>(origin_of(at, axis) - first, 0);
        places_[axis].push_back(axis == s_.march ? number % s_.slots() * slot_bytes_
                                                 : number * pitch_);
      }
    }
  }

  std::byte* address(int level, std::int64_t z, std::int64_t y, std::int64_t x) const {
    return rings_.data() + level * s_.slots() * slot_bytes_ +
           places_[kZ][z - tile_.start[kZ] + s_.halo(kZ)] +
           places_[kY][y - tile_.start[kY] + s_.halo(kY)] + margin_ +
           (x - tile_.start[kX]) * s_.pixel_bytes;
  }

  void make_row(int level, const Row& row, Run run) {
    const std::int64_t x = boxes_[level].start[kX];
    for (std::size_t k = 0; level > 0 && k < taps_.size(); ++k) {
      const expr::Offset& offset = s_.tapped.offsets[k];
      taps_[k] = address(level - 1, row[kZ] + offset[kZ], row[kY] + offset[kY], x + offset[kX]);
    }
    if (level == s_.steps)
      return interpreter_.write(row, run, output_.address(row, run), target_, taps_);
    std::byte* const to = address(level, row[kZ], row[kY], x);
    if (level > 0) {
      interpreter_.write(row, run, to, Target::padded, taps_);
    } else if (const std::byte* from = s_.field.read(row, run, to); from != to) {
      std::memcpy(to, from, boxes_[0].shape[kX] * s_.pixel_bytes);
    }
    if (!wraps()) extend(level, to - x * s_.pixel_bytes);
  }

  // Level 0 is the first to read a row of the field, and level 1 one of the other inputs.
  void prefetch(int level, Row row) {
    const Box& box = boxes_[level];
    row[kY] += 2;
    if (row[kY] >= box.end(kY)) row = {row[kT], row[kZ] + 1, row[kY] - box.shape[kY]};
    level == 0 ? s_.field.announce(row, run_of(box), lookahead_)
               : interpreter_.announce(row, run_of(box), lookahead_);
    for (std::int64_t bytes = 0; bytes < kRowBytes; bytes += 4 * kCacheLine) lookahead_.advance();
  }

  // Fills in the pixels past the ends of a row that the next step reads.
  void extend(int level, std::byte* row) const {
    const Box& next = boxes_[level + 1];
    const auto repeat = [&](std::int64_t x) {
      std::memcpy(row + x * s_.pixel_bytes, row + origin_of(x, kX) * s_.pixel_bytes,
                  s_.pixel_bytes);
    };
    for (std::int64_t x = next.start[kX] - s_.reach[kX]; x < 0; ++x) repeat(x);
    for (std::int64_t x = s_.shape[kX]; x < next.end(kX) + s_.reach[kX]; ++x) repeat(x);
  }

  const Schedule& s_;
  OutputMap output_;
  Target target_;
  std::int64_t margin_;
  std::int64_t pitch_;
  std::int64_t slot_bytes_;
  Scratch rings_;
  Interpreter interpreter_;
  Lookahead lookahead_;
  std::vector<std::byte*> taps_;
  Box tile_;
  /// The part of each level that the tile needs.
  std::vector<Box> boxes_;
  /// Where in a ring each position along z and y is, from the start of the tile's halo.
  std::array<std::vector<std::int64_t>, kY + 1> places_;
};

}  // namespace

void run_steps(const pattern::Stencil& stencil, const Pass& pass) {
  const Schedule schedule(stencil, pass);
  const Box box{pass.offset, pass.output.shape};
  const std::int64_t threads = threads_for(
      sample_count(box.shape), stencil.steps * (1 + std::ssize(pass.load.program.code) / 4));
  Index halo{};
  for (const Axis axis : kAllAxes) halo[axis] = schedule.halo(axis);
  const Tiling tiling(box, schedule.largest_tile(box.shape), halo, threads);
  share(tiling.count(), threads, [&](Tasks& tasks) {
    Stepper stepper(schedule, pass, tiling.tile());
    while (const auto task = tasks.next()) stepper.run(tiling[*task]);
  });
}

}  // namespace voxmill::cpu
