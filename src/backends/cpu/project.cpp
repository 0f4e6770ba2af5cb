// Projections: the totals of a band of rows stay in the cache while the samples pass by.
#include "backends/cpu/simd/project.hpp"

#include <cstring>

#include "backends/cpu/frames.hpp"
#include "backends/cpu/layout.hpp"
#include "backends/cpu/passes.hpp"
#include "backends/cpu/plane_storer.hpp"
#include "voxmill/expr/order.hpp"

namespace voxmill::cpu {
namespace {

using pattern::Project;

constexpr std::int64_t kTotalsBytes = 16 << 10;
// Rows mostly follow each other, and the processor does not look past a page by itself.
constexpr std::int64_t kAheadBytes = 8 << 10;
// Of the samples that are taken from a row at once, unless one line has more.
constexpr std::int64_t kLinesBytes = 16 << 10;

bool is_planar(const Hook& load) {
  return std::ranges::all_of(load.inputs, [](const Buffer& input) {
    return input.strides[kC] == 0 || std::abs(input.strides[kC]) > std::abs(input.strides[kX]);
  });
}

/// Reduces along `axis` of the routine, which is the projection's unless channels stand as frames.
class Projector {
 public:
  Projector(const Project& project, Axis axis, const Hook& load, const Routine& routine)
      : axis_(axis),
        block_(project.block),
        routine_(routine),
        interpreter_(routine),
        kernels_(find_projection(project)),
        flips_(expr::key_of(project.type, 0,
                            project.kind == Project::Kind::minimum ? expr::Order::descending
                                                                   : expr::Order::ascending)),
        total_size_(size_of(project.total_type())),
        size_(size_of(project.type)),
        line_(axis < kX ? 1 : block_ * (axis == kX ? routine.domain.shape[kC] : 1)),
        at_once_(std::max<std::int64_t>(kLinesBytes / size_ / line_, 1)),
        values_((at_once_ * line_ + kGroup) * size_) {
    const std::optional<int> input = load.program.copied_input();
    if (!input) return;
    source_.emplace(load.inputs[*input], expr::Offset{}, Border::nearest);
    if (axis < kY) ahead_ = load.inputs[*input].strides[axis] * size_;
  }

  /// Adds to the totals of a tile, which is one plane. Their rows are `pitch` samples apart.
  void add(const Box& tile, std::byte* totals, std::int64_t pitch) {
    const auto totals_at = [&](std::int64_t y) { return totals + y * pitch * total_size_; };
    Row row{tile.start[kT], tile.start[kZ]};
    if (axis_ < kY) {
      const Run planes = block_of(tile.start[axis_]);
      for (row[axis_] = planes.first; row[axis_] < planes.first + planes.count; ++row[axis_]) {
        for (std::int64_t y = 0; y < tile.shape[kY]; ++y) {
          row[kY] = tile.start[kY] + y;
          add_row(row, run_of(tile), totals_at(y));
        }
      }
      return;
    }
    for (std::int64_t y = 0; y < tile.shape[kY]; ++y) {
      const Run rows = axis_ == kY ? block_of(tile.start[kY] + y) : Run{tile.start[kY] + y, 1};
      for (row[kY] = rows.first; row[kY] < rows.first + rows.count; ++row[kY]) {
        axis_ == kY ? add_row(row, run_of(tile), totals_at(y)) : add_lines(row, tile, totals_at(y));
      }
    }
  }

 private:
  Run block_of(std::int64_t result) const {
    return {result * block_, std::min(block_, routine_.domain.shape[axis_] - result * block_)};
  }

  Terms terms_at(std::int64_t position) const {
    return {flips_, routine_.domain.start[axis_] + position, ahead_};
  }

  const std::byte* load(const Row& row, Run run) {
    if (source_) return source_->read(row, run, values_.data());
    interpreter_.write(row, run, values_.data(), Target::padded);
    return values_.data();
  }

  void add_row(const Row& row, Run run, std::byte* totals) {
    for (std::int64_t done = 0; done < run.count; done += at_once_) {
      const Run part{run.first + done, std::min(at_once_, run.count - done)};
      kernels_.across(totals + done * total_size_, load(row, part), part.count,
                      terms_at(row[axis_]));
    }
  }

  // A line is a block along x, with all its channels, or the channels of a voxel.
  void add_lines(const Row& row, const Box& tile, std::byte* totals) {
    const Shape& domain = routine_.domain.shape;
    const std::int64_t whole = std::min(tile.end(kX), domain[kX] * domain[kC] / line_);
    LineSet lines{.channels = tile.shape[kC], .is_x = axis_ == kX};
    for (std::int64_t x = tile.start[kX]; x < tile.end(kX); x += lines.count) {
      lines.count = x < whole ? std::min(at_once_, whole - x) : 1;
      lines.length = x < whole ? block_ : block_of(x).count;
      const Run run{x * line_, lines.count * lines.length * lines.channels};
      kernels_.along(totals + (x - tile.start[kX]) * lines.channels * total_size_, load(row, run),
                     lines, terms_at(lines.is_x ? x * block_ : 0));
    }
  }

  Axis axis_;
  std::int64_t block_;
  const Routine& routine_;
  Interpreter interpreter_;
  /// Of a hook that only repeats its input.
  std::optional<Source> source_;
  ProjectKernels kernels_;
  std::uint64_t flips_;
  std::int64_t total_size_;
  std::int64_t size_;
  std::int64_t line_;
  std::int64_t at_once_;
  std::int64_t ahead_ = kAheadBytes;
  Scratch values_;
};

void begin_totals(const Pass& pass, const Box& tile, std::byte* totals, std::int64_t pitch_bytes) {
  std::memset(totals, 0, tile.shape[kY] * pitch_bytes);
  if (pass.tables.empty()) return;
  const Source table(pass.tables[0].buffer, {}, Border::nearest);
  const Run run = run_of(tile);
  each_row(tile, [&](const Row& row) {
    std::byte* to = totals + (row[kY] - tile.start[kY]) * pitch_bytes;
    std::memmove(to, table.read(row, run, to), run.count * size_of(pass.tables[0].buffer.type));
  });
}

// Fills `box` of the output from `load`, whose t counts from the start of the box.
void run_over(const Project& project, const Pass& pass, Axis axis, const Hook& load,
              const Box& domain, const Box& box) {
  const Routine routine(load, {.domain = domain});
  const Routine store(pass.store, {.domain = {{}, pass.output.shape}, .results = 1});
  const std::int64_t size = size_of(project.total_type());
  const std::int64_t threads = threads_for(sample_count(domain.shape), 2);
  Shape largest = leading_voxels(box.shape, kTotalsBytes / size);
  largest[kT] = largest[kZ] = 1;
  const Tiling tiling(box, largest, {}, threads);
  const std::int64_t pitch = round_up(run_of({{}, tiling.tile()}).count, kGroup);
  share(tiling.count(), threads, [&](Tasks& tasks) {
    Projector projector(project, axis, load, routine);
    PlaneStorer storer(pass, store, project.total_type());
    const Scratch totals((tiling.tile()[kY] * pitch + kGroup) * size);
    while (const auto task = tasks.next()) {
      const Box tile = tiling[*task];
      begin_totals(pass, tile, totals.data(), pitch * size);
      projector.add(relative(tile, box.start), totals.data(), pitch);
      storer.store(tile, 0, totals.data(), pitch);
    }
  });
}

void run(const Project& project, const Pass& given) {
  Pass pass = given;
  if (project.axis != kX && pass.tables.empty()) lengthen_rows(pass);
  Box box{{}, pass.output.shape};
  if (project.axis != kC || !is_planar(pass.load))
    return run_over(project, pass, project.axis, pass.load, pass.domain, box);
  for (box.shape[kT] = 1; box.start[kT] < pass.output.shape[kT]; ++box.start[kT]) {
    const auto [load, domain] = channels_as_frames(pass, box.start[kT]);
    run_over(project, pass, kT, load, domain, box);
  }
}

const Runs<Project> kRuns(&run);

}  // namespace
}  // namespace voxmill::cpu
