#include "backends/cpu/line_plan.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#include "backends/cpu/passes.hpp"
#include "backends/extent.hpp"

namespace voxmill::cpu {
namespace {

using pattern::Lines;

/// A core's second cache, give or take.
constexpr std::int64_t kCacheBytes = 1 << 20;

bool is_active(const Lines& lines, Axis axis) {
  return std::ranges::any_of(lines.terms, [&](const auto& term) { return term[axis].active(); });
}

LinePlan::Branch make_branch(const Lines& lines, std::size_t from, const pattern::Window& window,
                             std::int64_t length) {
  const Extent extent = extent_of(window);
  const std::int64_t before = window.radius - extent.first;
  if (lines.kind == Lines::Kind::maximum) {
    if (!window.weights.empty()) return {from, before, {extent.count}};
    // A window that reaches past both ends from everywhere sees nothing new by growing.
    const std::int64_t radius = std::min(window.radius, length);
    return {from, radius, {2 * radius + 1}};
  }
  const std::vector<double> one{1};
  const auto weights =
      std::span(window.weights.empty() ? one : window.weights).subspan(extent.first, extent.count);
  const std::size_t size = size_of(lines.type);
  Taps taps{std::ssize(weights), std::vector<std::byte>(weights.size() * size)};
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const auto narrow = static_cast<float>(weights[i]);
    const void* weight = size == sizeof narrow ? static_cast<const void*>(&narrow) : &weights[i];
    std::memcpy(&taps.weights[i * size], weight, size);
  }
  return {from, before, std::move(taps)};
}

/// `results` says which branch of the stage before each term has got to, and is moved on.
LinePlan::Stage make_stage(const Lines& lines, Axis axis, const Shape& domain, bool is_last,
                           std::vector<std::size_t>& results) {
  LinePlan::Stage stage{axis, is_active(lines, axis), {domain[axis], lines.border}};
  const std::vector<std::size_t> inputs = results;
  std::int64_t taps = 1;
  for (std::size_t term = 0; term < inputs.size(); ++term) {
    const pattern::Window& window = lines.terms[term][axis];
    std::size_t twin = is_last ? term : 0;
    while (inputs[twin] != inputs[term] || lines.terms[twin][axis] != window) ++twin;
    results[term] = twin < term ? results[twin] : stage.branches.size();
    if (twin < term) continue;
    const LinePlan::Branch& branch =
        stage.branches.emplace_back(make_branch(lines, inputs[term], window, domain[axis]));
    const std::int64_t after = branch.taps.count - 1 - branch.before;
    stage.line.reach = std::max({stage.line.reach, branch.before, after});
    taps = std::max(taps, branch.taps.count);
  }
  // A running maximum shares its work among as many outputs as it has taps.
  const std::int64_t batch = taps < 10 ? 4 : 8;
  stage.line.batch = lines.kind == Lines::Kind::maximum ? round_up(batch, taps) : batch;
  stage.line.batch = std::min(stage.line.batch, domain[axis]);
  return stage;
}

}  // namespace

LinePlan::LinePlan(const Lines& lines, const Shape& domain) {
  std::array axes{kY, kZ, kT};
  std::stable_partition(axes.begin(), axes.end(),
                        [&](Axis axis) { return is_active(lines, axis); });
  const bool deep = is_active(lines, axes[1]);
  std::vector<std::size_t> results(lines.terms.size());
  x = make_stage(lines, kX, domain, false, results);
  inner = make_stage(lines, axes[0], domain, !deep, results);
  outer = make_stage(lines, axes[1], domain, true, results);

  const std::int64_t pixel_bytes = domain[kC] * size_of(lines.type);
  const std::int64_t row_bytes = deep ? 2048 : 4096;
  tile[kX] = std::min(domain[kX], std::max(divide_up(row_bytes, pixel_bytes), 4 * x.line.reach));
  tile[inner.axis] = inner.line.length;
  if (deep) {
    const std::int64_t row_in_all_planes =
        outer.line.slabs() * std::ssize(inner.branches) * pitch_for(tile[kX] * pixel_bytes);
    // The rows above and below a tile are loaded and filtered along x again by its neighbours,
    // which costs more than planes that spill from the cache.
    const std::int64_t rows = std::max(kCacheBytes / row_in_all_planes, 4 * inner.line.reach);
    tile[inner.axis] = std::clamp<std::int64_t>(rows, 1, inner.line.length);
    tile[outer.axis] = outer.line.length;
    plane_ring_bytes = tile[inner.axis] * row_in_all_planes;
  }
  // Only the stages before an axis work on its halo.
  halo[inner.axis] = inner.line.reach;
  halo[outer.axis] = 2 * outer.line.reach;
}

bool fuses(const Lines& lines, const Shape& shape) {
  if (is_active(lines, kY) && is_active(lines, kZ) && is_active(lines, kT)) return false;
  // Past this, a second trip through memory for each term is cheaper.
  return LinePlan(lines, shape).plane_ring_bytes <= 2 * kCacheBytes * std::ssize(lines.terms);
}

}  // namespace voxmill::cpu
