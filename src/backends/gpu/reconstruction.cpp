// Grey reconstruction: rounds of launches that join groups of samples (kernels/groups.cl).
#include "voxmill/graph/operators/reconstruction.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "backends/gpu/bare.hpp"
#include "backends/gpu/patterns.hpp"
#include "backends/shared/batches.hpp"
#include "core/job.hpp"
#include "core/lattice.hpp"
#include "voxmill/expr/value.hpp"

namespace voxmill::gpu {
namespace {

using pattern::Reconstruction;

/// As in group_join.cl.
enum Stage : std::uint8_t { kClimb, kOffer, kAim, kHook };

constexpr int kThreads = 256;
constexpr int kRegion = 4096;

class Joiner {
 public:
  Joiner(const Reconstruction& reconstruction, GpuDevice& device, const Pass& pass)
      : device_(device),
        pass_(pass),
        type_(reconstruction.type),
        lattice_(pass.domain.shape, reconstruction.frame),
        steps_(lattice_.steps(reconstruction.connectivity)),
        regions_(divide_up(sample_count(lattice_.padded), kRegion)) {
    const std::int64_t places = regions_ * kRegion + 2 * lattice_.margin;
    const auto cells = [&](PixelType type, std::int64_t count) {
      return device.allocate(type, {1, 1, 1, count, 1});
    };
    limits_ = cells(type_, places);
    seeds_ = cells(type_, places);
    labels_ = cells(PixelType::uint32, places);
    offers_ = cells(PixelType::uint64, places);
    aims_ = cells(PixelType::uint32, is_wide() ? places : 1);
    lists_ = cells(PixelType::uint16, regions_ * kRegion);
    counts_ = cells(PixelType::uint32, regions_);
    progress_ = cells(PixelType::uint32, 1);
    device.clear(progress_);
    for (const std::int64_t first : {std::int64_t{0}, places - lattice_.margin})
      device.clear(limits_.crop({{0, 0, 0, first, 0}, {1, 1, 1, lattice_.margin, 1}}));
    for (std::size_t k = 0; k < steps_.size(); ++k) {
      names_.push_back(fmt::format("step{}", k));
      each_step_ += fmt::format(" F(-(u32)c->a->step{0}) F((u32)c->a->step{0})", k);
    }
  }

  void run() {
    load();
    join(kClimb);
    while (flatten()) {
      join(kOffer);
      if (is_wide()) join(kAim);
      join(kHook);
    }
    const Buffer result = lattice_.samples_in(limits_).crop({pass_.offset, pass_.output.shape});
    device_.run({.pattern = pattern::Stencil{},
                 .domain = {{}, result.shape},
                 .load = {expr::identity(type_), {result}},
                 .output = pass_.output});
  }

 private:
  bool is_wide() const { return size_of(type_) == 8; }

  Launch prepare(const Pass& pass, std::string_view file, int local_bytes) const {
    Launch launch(pass, {"forest.cl", "lattice.cl", "groups.cl", file}, key_word(type_));
    if (&pass == &bare_) launch.dimensions = {launch.dimension(kC)};
    launch.define("IS_LOCAL", 0);
    launch.define("IS_WIDE", is_wide() ? 1 : 0);
    launch.define("REGION", kRegion);
    launch.number("margin", lattice_.margin);
    launch.attach("limits", limits_);
    launch.attach("seeds", seeds_);
    launch.attach("labels", labels_);
    launch.attach("offers", offers_);
    launch.attach("aims", aims_);
    launch.attach("lists", lists_);
    launch.attach("counts", counts_);
    launch.grid = {regions_, kThreads, local_bytes};
    return launch;
  }

  void load() {
    Launch launch = prepare(pass_, "group_load.cl", 4);
    for (const Axis axis : lattice_.order) {
      if (lattice_.padded[axis] == 1 && axis != kX) continue;
      launch.dimensions.push_back(launch.dimension(axis));
      launch.dimensions.back().extent = lattice_.padded[axis];
    }
    device_.submit(launch);
  }

  void join(Stage stage) {
    Launch launch = prepare(bare_, "group_join.cl", 0);
    launch.define("STAGE", stage);
    launch.define_code("EACH_STEP(F)", stage == kHook ? std::string_view() : each_step_);
    for (std::size_t k = 0; k < steps_.size() && stage != kHook; ++k)
      launch.number(names_[k], steps_[k]);
    device_.submit(launch);
  }

  /// Whether any place is still open.
  bool flatten() {
    const Buffer progress = allocate_host(progress_.type, progress_.shape);
    do {
      stop_if_cancelled();
      stamp_ += 2;
      Launch launch = prepare(bare_, "group_flatten.cl", 8 + 2 * kRegion);
      launch.attach("progress", progress_);
      launch.number("stamp", stamp_);
      device_.submit(launch);
      device_.copy(progress_, progress);
    } while (*progress.data<std::uint32_t>() == stamp_ + 2);
    return *progress.data<std::uint32_t>() > stamp_;
  }

  GpuDevice& device_;
  const Pass& pass_;
  /// Without hooks, so that other steps reuse the kernels that follow the first.
  const Pass bare_{.domain = {{}, kOneSample}, .load = no_hook(), .output = {.shape = kOneSample}};
  PixelType type_;
  Lattice lattice_;
  std::vector<std::int64_t> steps_;
  std::vector<std::string> names_;
  std::string each_step_;
  std::int64_t regions_;
  std::uint32_t stamp_ = 0;
  Buffer limits_, seeds_, labels_, offers_, aims_, lists_, counts_, progress_;
};

void run(const Reconstruction& reconstruction, GpuDevice& device, const Pass& pass) {
  each_batch(pass, batch_within(pass.domain.shape, reconstruction.frame),
             [&](const Pass& part) { Joiner(reconstruction, device, part).run(); });
}

const Runs<Reconstruction> kRuns(&run);

}  // namespace
}  // namespace voxmill::gpu
