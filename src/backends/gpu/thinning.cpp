// Thinning: launches of a few steps each over layers of bits, until none finds work
// (kernels/thin_steps.cl).
#include "voxmill/graph/operators/thinning.hpp"

#include <algorithm>

#include "backends/gpu/bare.hpp"
#include "backends/gpu/layouts.hpp"
#include "backends/gpu/patterns.hpp"
#include "core/job.hpp"

namespace voxmill::gpu {
namespace {

using pattern::Thinning;
using std::int64_t;

/// With its halo, which is also the steps in a launch of peeling: half a cycle, or whole ones.
struct Tile {
  int threads;
  int depth;
  int height;
  int halo;

  int width() const { return halo <= 4 ? 24 : 16; }
};

constexpr Tile kFlatTile{256, 1, 256, 8};
constexpr Tile kDeepTile{128, 32, 32, 3};
/// They reach no further than three of peeling.
constexpr int kFinishingSteps = 4;

class Thinner {
 public:
  Thinner(const Thinning& thinning, GpuDevice& device, const Pass& pass)
      : thinning_(thinning), device_(device), pass_(pass) {
    const auto layers = [&](int64_t count) {
      return device.allocate(PixelType::uint32, {1, 1, 1, std::max<int64_t>(count, 1), 1});
    };
    for (int k = 0; k <= divide_up(thinning.steps(Thinning::kPeel), tile_.halo); ++k)
      members_.push_back(layers(words_));
    strangers_ = layers(thinning.has_strangers ? Thinning::kNeighbours * words_ : 0);
    due_ = layers(1 + 2 * tiles_);
  }

  void run() {
    device_.clear(due_);
    pack();
    settle(Thinning::kPeel, tile_.halo, 8);
    settle(Thinning::kFinish, kFinishingSteps, 2);
    paint();
  }

 private:
  Launch prepare(const Pass& pass, std::initializer_list<std::string_view> files) const {
    Launch launch(pass, files, PixelType::uint32);
    for (const Axis axis : {kC, kT, kZ, kY, kX})
      launch.dimensions.push_back(launch.dimension(axis));
    launch.number("columns", columns_);
    launch.number("words", words_);
    launch.attach("members", members_[0]);
    launch.attach("strangers", strangers_);
    return launch;
  }

  void pack() {
    Launch launch = prepare(pass_, {"runs.cl", "thin_words.cl", "thin_pack.cl"});
    for (Dimension& dimension : launch.dimensions) dimension.extent = dimension.domain;
    lay_runs(launch, pass_, 4, false);
    launch.define("HAS_STRANGERS", thinning_.has_strangers ? 1 : 0);
    launch.number("planes", planes_);
    launch.grid.blocks =
        divide_up(planes_ * columns_ * divide_up(shape_[kY], 8), launch.grid.threads / 8);
    device_.submit(launch);
  }

  /// Asking whether work is left stalls the queue, so it is asked after `cycles` at first, and then
  /// the more rarely the longer the stage has lasted.
  void settle(Thinning::Stage stage, int steps, int64_t cycles) {
    const int64_t period = divide_up(thinning_.steps(stage), steps);
    const int64_t all_until = launches_ + period;
    const Buffer last_due = allocate_host(due_.type, kOneSample);
    int64_t done = 0;
    do {
      for (const int64_t end = done + std::clamp<int64_t>(done / 2, cycles, 64); done < end;
           ++done) {
        const int64_t until = launches_ + 2 * period;
        for (int k = 0; k < period; ++k) take_steps(stage, k * steps, steps, all_until, until);
      }
      device_.copy(due_.crop({{}, kOneSample}), last_due);
      stop_if_cancelled();
    } while (*last_due.data<std::uint32_t>() > launches_);
  }

  /// Every tile runs up to launch `all_until`, and one that a change wakes up to launch `until`.
  void take_steps(Thinning::Stage stage, int first, int steps, int64_t all_until, int64_t until) {
    Launch launch = prepare(bare_, {"forest.cl", "thin_words.cl", "thinning.inc", "thin_steps.cl"});
    for (const auto& [name, value] : std::initializer_list<std::pair<const char*, int64_t>>{
             {"HAS_STRANGERS", thinning_.has_strangers},
             {"IS_FLAT", thinning_.is_flat()},
             {"FINISHES", stage == Thinning::kFinish},
             {"FIRST_STEP", stage == Thinning::kPeel ? first : 0},
             {"STEPS", steps},
             {"TILE_Z", tile_.depth},
             {"TILE_Y", tile_.height},
             {"WIDTH", tile_.width()},
             {"HALO", tile_.halo}})
      launch.define(name, value);
    for (const auto& [name, value] :
         std::initializer_list<std::pair<const char*, int64_t>>{{"depth", thinning_.frame[kZ]},
                                                                {"tiles_z", tiles_z_},
                                                                {"tiles_y", tiles_y_},
                                                                {"tiles_x", tiles_x_},
                                                                {"tiles", tiles_},
                                                                {"first_step", first},
                                                                {"launch", ++launches_},
                                                                {"all_until", all_until},
                                                                {"until", until}})
      launch.number(name, value);
    launch.attach("next", members_[1]);
    if (stage == Thinning::kPeel && first > 0) launch.attach("earlier", members_.back());
    launch.attach("due", due_);
    launch.grid = {tiles_, tile_.threads, 16 * tile_.depth * tile_.height + 8};
    device_.submit(launch);
    std::rotate(members_.begin(), members_.begin() + 1, members_.end());
  }

  void paint() {
    Pass painting = bare_;
    const Buffer& output = painting.output = pass_.output;
    Launch launch = prepare(painting, {"thin_words.cl", "thin_paint.cl"});
    const bool is_wide =
        output.shape[kC] == 1 && (output.shape[kX] | output.offset | pass_.offset[kX]) % 16 == 0;
    const int run = is_wide ? 16 : 1;
    launch.define("RUN", run);
    const int64_t runs = sample_count(output.shape) / output.shape[kY] / run;
    launch.grid.blocks = divide_up(runs * divide_up(output.shape[kY], 8), launch.grid.threads);
    device_.submit(launch);
  }

  const Thinning& thinning_;
  GpuDevice& device_;
  const Pass& pass_;
  const Pass bare_ = without_hooks(pass_);
  const Shape shape_ = pass_.domain.shape;
  const int64_t planes_ = shape_[kC] * shape_[kT] * shape_[kZ];
  const int64_t columns_ = divide_up(shape_[kX], 32);
  const int64_t words_ = planes_ * columns_ * shape_[kY];
  const Tile tile_ = thinning_.is_flat() ? kFlatTile : kDeepTile;
  const int64_t tiles_z_ =
      thinning_.is_flat() ? 1 : divide_up(shape_[kZ], tile_.depth - 2 * tile_.halo);
  const int64_t tiles_y_ = divide_up(shape_[kY], tile_.height - 2 * tile_.halo);
  const int64_t tiles_x_ = divide_up(32 * columns_, tile_.width());
  const int64_t tiles_ = planes_ / thinning_.frame[kZ] * tiles_z_ * tiles_y_ * tiles_x_;
  int64_t launches_ = 0;
  /// A ring, with the latest first and the one before it last. A tile runs on for a cycle after a
  /// change, which brings all of them up to date.
  std::vector<Buffer> members_;
  Buffer strangers_;
  /// The last launch that any tile is due for, and then each tile's, twice.
  Buffer due_;
};

void run(const Thinning& thinning, GpuDevice& device, const Pass& pass) {
  Thinner(thinning, device, pass).run();
}

const Runs<Thinning> kRuns(&run);

}  // namespace
}  // namespace voxmill::gpu
