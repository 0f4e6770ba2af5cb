#include "voxmill/graph/operators/nearest.hpp"

#include <algorithm>

#include "backends/gpu/layouts.hpp"
#include "backends/gpu/patterns.hpp"
#include "backends/shared/parabolas.hpp"

namespace voxmill::gpu {
namespace {

using pattern::Gap;
using pattern::Parabolas;

constexpr int kThreads = 256;

/// As in parabolas.cl.
enum Stage : std::uint8_t { kNear, kAnchors, kFinish };

/// The other axes, and then `axis`.
void lay_lines(Launch& launch, Axis axis) {
  for (const Axis other : kAllAxes) {
    if (other != axis) launch.dimensions.push_back(launch.plain_dimension(other));
  }
  launch.dimensions = collapse(std::move(launch.dimensions));
  launch.dimensions.push_back(launch.dimension(axis));
}

std::int64_t lines_along(const Pass& pass, Axis axis) {
  return sample_count(pass.output.shape) / pass.output.shape[axis];
}

/// How many of the domain's parts of `size` along `axis` the output meets.
std::int64_t parts_met(const Pass& pass, Axis axis, std::int64_t size) {
  return divide_up(pass.offset[axis] % size + pass.output.shape[axis], size);
}

void run_gap(const Gap& gap, GpuDevice& device, const Pass& pass) {
  const std::int64_t rows = lines_along(pass, kX);
  std::vector<std::int64_t> starts{0};
  for (std::int64_t words = pass.domain.shape[kX]; starts.size() == 1 || words > 1;) {
    words = divide_up(words, 32);
    starts.push_back(starts.back() + words);
  }
  const Buffer bits = device.allocate(PixelType::uint32, {1, 1, rows, starts.back(), 1});
  const auto prepare = [&](bool paints, std::int64_t row_threads) {
    Launch launch(pass, {"runs.cl", "gap.cl"}, pass.load.program.type());
    lay_lines(launch, kX);
    launch.grid = {divide_up(rows * row_threads, kThreads), kThreads};
    if (!paints) launch.dimensions.back().extent = pass.domain.shape[kX];
    lay_runs(launch, pass, static_cast<int>(launch.dimensions.size()) - 1, false);
    launch.define("PAINTS", paints ? 1 : 0);
    launch.define("ANSWER", static_cast<int>(gap.answer));
    launch.attach("bits", bits);
    launch.number("rows", rows);
    launch.number("pitch", starts.back());
    return launch;
  };
  for (int level = 0; level + 1 < std::ssize(starts); ++level) {
    Launch launch = prepare(false, starts[level + 1] - starts[level]);
    launch.number("level", level);
    launch.number("level_start", starts[level]);
    device.submit(launch);
  }
  const Buffer& output = pass.output;
  const int piece = 32 / size_of(output.type);
  const bool is_wide =
      output.shape[kC] == 1 && (output.shape[kX] | output.offset | pass.offset[kX]) % piece == 0;
  Launch launch = prepare(true, parts_met(pass, kX, piece));
  launch.define("PIECE", piece);
  launch.define("IS_WIDE", is_wide ? 1 : 0);
  launch.number("pieces", parts_met(pass, kX, piece));
  launch.number("reach", gap.reach);
  device.submit(launch);
}

/// How many loads a thread has in flight. With few lines, all wait for the longest searches.
int batch_for(Stage stage, std::int64_t lines, const Hardware& hardware) {
  if (hardware.kind == Hardware::Kind::emulated) return 2;
  if (stage == kNear) return 4;
  if (lines < 128 * std::int64_t{hardware.units}) return 16;
  return stage == kAnchors ? 8 : 2;
}

void run_parabolas(const Parabolas& parabolas, GpuDevice& device, const Pass& pass) {
  const Axis axis = parabolas.axis;
  const PixelType type = pass.load.program.type();
  const std::int64_t length = pass.domain.shape[axis];
  const std::int64_t lines = lines_along(pass, axis);
  const int lanes = lines < 32 ? 1 : 64;
  // A search for tags goes on while an offer could tie with the cap.
  const bool may_be_far = std::min(parabolas.reach() + 1, length - 1) > kNearSteps;
  const auto cells = [&](PixelType cell, std::int64_t each) {
    return device.allocate(cell, may_be_far ? Shape{1, 1, each, lines, 1} : kOneSample);
  };
  const Buffer is_far = cells(PixelType::uint32, 1);
  const Buffer anchors = cells(PixelType::int32, divide_up(length, kStripLength));

  const auto submit = [&](Stage stage, std::int64_t stride) {
    Launch launch(pass, {"forest.cl", "parabola_line.cl", "parabolas.inc", "parabolas.cl"}, type);
    lay_lines(launch, axis);
    const std::int64_t strips = stage == kAnchors ? divide_up(length, stride * kStripLength)
                                                  : parts_met(pass, axis, kStripLength);
    launch.grid = {divide_up(lines, lanes) * divide_up(strips, kThreads / lanes), kThreads};
    launch.define("STAGE", stage);
    launch.define("ANSWER", static_cast<int>(parabolas.answer));
    launch.define("STRIP", kStripLength);
    launch.define("NEAR", kNearSteps);
    launch.define("BATCH", batch_for(stage, lines, device.hardware()));
    launch.define("LANES", lanes);
    launch.define("MAY_BE_FAR", may_be_far ? 1 : 0);
    launch.define_type("UnsignedCost", integer_type(size_of(type), false));
    launch.attach("is_far", is_far);
    launch.attach("anchors", anchors);
    launch.number("lines", lines);
    launch.number("line_groups", divide_up(lines, lanes));
    launch.number("strips", strips);
    launch.number("first_strip", stage == kAnchors ? 0 : pass.offset[axis] / kStripLength);
    launch.number("apart", stride);
    // A large positive number would be taken for a size, and make positions wide.
    launch.number("minus_weight", -parabolas.weight);
    launch.set_border(Border::nearest, parabolas.cap);
    device.submit(launch);
  };
  if (may_be_far) device.clear(is_far);
  submit(kNear, 1);
  if (!may_be_far) return;
  for (std::int64_t stride = widest_stride(length); stride > 1; stride /= kStripLength)
    submit(kAnchors, stride);
  submit(kFinish, 1);
}

const Runs<Gap> kGap(&run_gap);
const Runs<Parabolas> kParabolas(&run_parabolas);

}  // namespace
}  // namespace voxmill::gpu
