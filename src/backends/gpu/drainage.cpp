// Drainage: a series of launches over one lattice (kernels/drain.cl).
#include <algorithm>

#include "backends/gpu/bare.hpp"
#include "backends/gpu/patterns.hpp"
#include "backends/shared/batches.hpp"
#include "backends/shared/plateaus.hpp"
#include "core/job.hpp"
#include "voxmill/expr/value.hpp"
#include "voxmill/graph/operators/components.hpp"

namespace voxmill::gpu {
namespace {

using pattern::Drainage;
using std::int64_t;
using std::uint32_t;

/// As in drain_steps.cl and drain_paint.cl.
enum StepsStage : std::uint8_t { kExits, kShores, kSpread };
enum PaintStage : std::uint8_t { kPaint, kVote, kAdopt };

constexpr int kThreads = 256;
constexpr int kBatch = 4;
constexpr int kRegion = kThreads * kBatch;
/// The host takes a step from a front of this size in the time of a launch.
constexpr int64_t kNarrowFront = 512;

Buffer part_of(const Buffer& places, int64_t first, int64_t count) {
  return places.crop({{0, 0, 0, first, 0}, {1, 1, 1, count, 1}});
}

class Drainer {
 public:
  Drainer(const Drainage& drainage, GpuDevice& device, const Pass& pass)
      : drainage_(drainage),
        device_(device),
        pass_(pass),
        lattice_(pass.domain.shape, drainage.frame),
        regions_(divide_up(lattice_.count - lattice_.margin, kRegion)),
        places_(lattice_.margin + regions_ * kRegion),
        levels_(cells(places_, drainage.type)),
        steps_(cells(places_)),
        queue_(cells(sample_count(lattice_.shape))),
        tallies_(cells(8)) {
    for (const Axis axis : lattice_.order) {
      if (lattice_.padded[axis] > 1 || axis == kX) axes_.push_back(axis);
    }
    for (const Index& way : drainage.ways()) {
      int64_t code = 0;
      for (std::size_t dim = 0; dim < axes_.size(); ++dim) code |= (way[axes_[dim]] + 1) << 2 * dim;
      codes_.push_back(code);
    }
    // One more, since a table cannot be empty.
    codes_.push_back(0);
    bare_.output = {.shape = lattice_.shape, .strides = lattice_.strides};
  }

  void run() {
    device_.clear(tallies_);
    device_.submit(prepare(pass_, "drain_load.cl"));
    step(kExits);
    step(kShores);
    spread();
    aim();
    paint();
  }

 private:
  struct Front {
    int64_t start = 0;
    int64_t size = 0;
  };

  Buffer cells(int64_t count, PixelType type = PixelType::uint32) const {
    return device_.allocate(type, {1, 1, 1, count, 1});
  }

  uint32_t tally(int64_t number) const { return seen_.data<uint32_t>()[number]; }

  Launch prepare(const Pass& pass, std::string_view file) const {
    const bool is_wide = size_of(drainage_.type) == 8 || size_of(pass.output.type) == 8;
    Launch launch(pass, {"forest.cl", "lattice.cl", "drain.cl", file},
                  is_wide ? PixelType::uint64 : PixelType::uint32);
    for (const Axis axis : axes_) {
      launch.dimensions.push_back(launch.dimension(axis));
      launch.dimensions.back().extent = lattice_.padded[axis];
    }
    // Kernels with hooks take no ways, and so serve every connectivity.
    const std::span codes = std::span(codes_).last(&pass == &bare_ ? codes_.size() : 1);
    launch.define("WAY_CODE", codes);
    launch.define("WAYS", std::ssize(codes) - 1);
    launch.define("IS_LOCAL", 0);
    launch.define("BATCH", kBatch);
    launch.define_type("Level", drainage_.type);
    launch.number("margin", lattice_.margin);
    launch.number("depth", depth_);
    launch.attach("levels", levels_);
    launch.attach("steps", steps_);
    launch.attach("queue", queue_);
    launch.attach("tallies", tallies_);
    launch.grid = {regions_, kThreads};
    return launch;
  }

  void step(StepsStage stage) {
    Launch launch = prepare(bare_, "drain_steps.cl");
    launch.define("STAGE", stage);
    launch.grid.local_bytes = 8 + 4 * (stage == kSpread ? 6 * kRegion : kRegion);
    if (stage == kSpread)
      launch.grid.blocks = std::min<int64_t>(regions_, 8L * device_.limits().units);
    launch.number("blocks", launch.grid.blocks);
    device_.submit(launch);
    if (stage != kExits) ++depth_;
  }

  /// Each remedy for a long search waits until the search has cost about as much as it does.
  void spread() {
    for (int64_t launches = 4;; launches = std::min<int64_t>(2 * launches, 64)) {
      stop_if_cancelled();
      for (int64_t k = 0; k < launches; ++k) step(kSpread);
      device_.copy(tallies_, seen_);
      const Front front{tally(depth_ % 3 * 2), tally(depth_ % 3 * 2 + 1)};
      if (front.size == 0) return;
      if (!has_adopted_ && depth_ > std::max<int64_t>(places_ >> 18, 32)) {
        adopt(front);
      } else if (front.size < kNarrowFront && depth_ > std::max<int64_t>(places_ >> 13, 128)) {
        return spread_on_host(front);
      }
    }
  }

  void spread_on_host(Front front) {
    const Buffer steps = allocate_host(steps_.type, steps_.shape);
    const Buffer sources = allocate_host(queue_.type, {1, 1, 1, front.size, 1});
    device_.copy(steps_, steps);
    device_.copy(part_of(queue_, front.start, front.size), sources);
    const uint32_t* const first = sources.data<uint32_t>();
    spread_steps(steps.data<uint32_t>(), ways_in(lattice_, drainage_), {first, first + front.size},
                 1);
    device_.copy(steps, steps_);
  }

  /// Numbers the plateaus that the front and the unreached places make up, if a pass can.
  std::optional<Buffer> number_plateaus() const {
    const auto components = std::make_shared<pattern::Components>();
    const std::size_t skipped = kC - axes_.size();
    for (std::size_t dim = 0; dim < axes_.size(); ++dim)
      components->frame[skipped + dim] = lattice_.padded[axes_[dim]];
    for (const Index& way : drainage_.ways()) {
      expr::Offset offset{};
      for (std::size_t dim = 0; dim < axes_.size(); ++dim)
        offset[skipped + dim] = static_cast<std::int32_t>(way[axes_[dim]]);
      if (offset < expr::Offset{}) components->neighbours.push_back(offset);
    }
    if (components->traits().scratch > 0x1p40) return std::nullopt;
    Buffer steps = lattice_.samples_in(steps_);
    steps.shape = components->frame;
    steps.strides = dense_strides(steps.shape);
    const expr::Value is_left = expr::input(0, steps.type) >= expr::parameter(steps.type, depth_);
    const Pass numbering{.pattern = components,
                         .domain = {{}, steps.shape},
                         .load = {expr::compile(is_left), {steps}},
                         .output = device_.allocate(PixelType::int32, steps.shape)};
    device_.run(numbering);
    return numbering.output;
  }

  /// Settles the plateaus that drain to one label.
  void adopt(Front front) {
    const std::optional<Buffer> numbers = number_plateaus();
    aim();
    has_adopted_ = true;
    if (!numbers) return;
    paint();
    const Buffer owners = cells(places_ / 2 + 1);
    device_.clear(owners);
    for (const PaintStage stage : {kVote, kAdopt}) {
      Launch launch = prepare_paint(stage);
      launch.attach("numbers", *numbers);
      launch.attach("owners", owners);
      if (stage == kVote) launch.grid.blocks = divide_up(front.size, kThreads);
      device_.submit(launch);
    }
  }

  void aim() {
    if (!has_adopted_) parents_ = cells(places_);
    Launch launch = prepare(bare_, "drain_aim.cl");
    launch.define("FACES", drainage_.faces());
    launch.number("has_adopted", has_adopted_ ? 1 : 0);
    launch.attach("parents", parents_);
    device_.submit(launch);
  }

  Launch prepare_paint(PaintStage stage) const {
    Launch launch = prepare(pass_, "drain_paint.cl");
    launch.define("STAGE", stage);
    launch.attach("parents", parents_);
    return launch;
  }

  void paint() {
    constexpr std::array kNames{"shown0", "shown1", "shown2", "shown3"};
    do {
      stop_if_cancelled();
      Launch launch = prepare_paint(kPaint);
      for (std::size_t dim = 0; dim < kNames.size(); ++dim)
        launch.number(kNames[dim], dim < axes_.size() ? pass_.output.shape[axes_[dim]] : 1);
      launch.number("stamp", ++stamp_);
      device_.submit(launch);
      device_.copy(tallies_, seen_);
    } while (tally(6) == stamp_);
  }

  const Drainage& drainage_;
  GpuDevice& device_;
  const Pass& pass_;
  const Lattice lattice_;
  /// Without hooks, so that other images and steps reuse the kernels between the first and last.
  Pass bare_{.domain = {{}, lattice_.shape}, .load = no_hook()};
  /// Those of the kernels' dimensions.
  std::vector<Axis> axes_;
  std::vector<int64_t> codes_;
  int64_t regions_;
  int64_t places_;
  Buffer levels_, steps_, queue_, tallies_, parents_;
  /// The tallies on the host.
  const Buffer seen_ = allocate_host(tallies_.type, tallies_.shape);
  /// The steps of the latest front.
  int64_t depth_ = kExit;
  int64_t stamp_ = 0;
  bool has_adopted_ = false;
};

void run(const Drainage& drainage, GpuDevice& device, const Pass& whole) {
  Shape channel = whole.domain.shape;
  channel[kC] = 1;
  each_batch(whole, batch_within(channel, drainage.frame),
             [&](const Pass& pass) { Drainer(drainage, device, pass).run(); });
}

const Runs<Drainage> kRuns(&run);

}  // namespace
}  // namespace voxmill::gpu
