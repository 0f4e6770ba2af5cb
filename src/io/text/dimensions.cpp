#include "io/text/dimensions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "io/format.hpp"
#include "io/geometry_text.hpp"
#include "io/text/reader.hpp"

namespace voxmill::io::text {
namespace {

Vector cross(const Vector& a, const Vector& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

Vector normalised(Vector vector) {
  const double length = std::hypot(vector[0], vector[1], vector[2]);
  for (double& part : vector) part /= length;
  return vector;
}

bool spans_space(const std::array<Vector, 3>& steps) {
  const Vector normal = cross(normalised(steps[0]), normalised(steps[1]));
  const Vector third = normalised(steps[2]);
  return std::abs(normal[0] * third[0] + normal[1] * third[1] + normal[2] * third[2]) > 1e-9;
}

/// A step of length 1 at right angles to the others, of which either may be zero.
Vector upright_step(const std::array<Vector, 3>& steps, int column) {
  const Vector& next = steps[(column + 1) % 3];
  const Vector& last = steps[(column + 2) % 3];
  if (next != Vector{} && last != Vector{}) {
    return normalised(cross(normalised(next), normalised(last)));
  }
  const Vector wanted = column_at(kIdentity, column);
  if (next == last) return wanted;
  const Vector known = normalised(next != Vector{} ? next : last);
  const bool is_parallel = std::abs(known[column]) > 0.9;
  const Vector near = is_parallel ? column_at(kIdentity, (column + 1) % 3) : wanted;
  return normalised(cross(cross(known, near), known));
}

void apply_depth(std::string_view numbers, ImageInfo& info) {
  const std::vector<std::string_view> parts = split(numbers, ",");
  if (parts.size() != 3 || info.axes.has(kZ) || !info.geometry.calibrated()) return;
  Affine& affine = info.geometry.affine;
  Vector depth{};
  for (int row = 0; row < 3; ++row) depth[row] = parse<double>(parts[row]).value_or(NAN);
  if (!spans_space({column_at(affine, 0), column_at(affine, 1), depth})) return;
  for (int row = 0; row < 3; ++row) affine[row][2] = depth[row];
}

}  // namespace

Order order_of(const std::vector<Axis>& dimensions) {
  std::vector<Axis> axes(dimensions.rbegin(), dimensions.rend());
  // An absent axis takes its usual place, so that a file in the usual order needs no view.
  for (const Axis axis : kAllAxes) {
    if (std::ranges::count(axes, axis) > 0) continue;
    axes.insert(std::ranges::find_if(axes, [&](Axis other) { return other > axis; }), axis);
  }
  Order order{};
  std::ranges::copy(axes, order.begin());
  return order;
}

Affine complete_affine(std::array<Vector, 3> steps, const Vector& origin, int world_rank,
                       const std::filesystem::path& path) {
  for (int column = 2; column >= 0; --column) {
    if (steps[column] != Vector{}) continue;
    steps[column] =
        column >= world_rank ? column_at(kIdentity, column) : upright_step(steps, column);
  }
  if (!spans_space(steps) || !std::isfinite(origin[0] + origin[1] + origin[2])) {
    bad_file(path, fmt::format("is damaged: the steps {} from {} make no grid", steps, origin));
  }
  Affine affine = kIdentity;
  for (int row = 0; row < 3; ++row) {
    // Adding zero turns -0 into 0.
    affine[row] = {steps[0][row] + 0.0, steps[1][row] + 0.0, steps[2][row] + 0.0,
                   origin[row] + 0.0};
  }
  return affine;
}

int spatial_rank(const ImageInfo& info) {
  if (info.axes.has(kZ) || info.axes.has(kT)) return 3;
  const Affine& a = info.geometry.affine;
  if (a[2][0] != 0 || a[2][1] != 0 || a[2][3] != 0) return 3;
  return info.axes.has(kY) || a[1] != kIdentity[1] || a[0][1] != 0 ? 2 : 1;
}

std::string make_note(const ImageInfo& info, int rank) {
  const Geometry& geometry = info.geometry;
  Axes usual = info.axes & Axes{kT};
  usual.set(kC, info.shape[kC] > 1);
  for (int column = 0; column < rank; ++column) usual.set(kColumnAxes[column], true);

  std::vector<std::string> words;
  if (info.axes != usual) words.push_back("axes=" + info.axes.letters());
  if (const Vector depth = column_at(geometry.affine, 2); rank < 3 && depth != Vector{0, 0, 1}) {
    words.push_back(fmt::format("depth={}", fmt::join(depth, ",")));
  }
  if (geometry.frame != Frame::scanner) {
    words.push_back(fmt::format("frame={}", kFrameNames[static_cast<int>(geometry.frame)]));
  }
  if (info.labels) words.emplace_back("labels");
  // A step of 1 is what writers put when they know none.
  if (info.axes.has(kT) && geometry.time_step == 1) words.emplace_back("seconds");
  return fmt::format("{}", fmt::join(words, " "));
}

void apply_note(std::string_view note, ImageInfo& info) {
  for (const std::string_view word : split(note)) {
    const std::string_view value = word.substr(word.find('=') + 1);
    if (word.starts_with("axes=")) info.axes = noted_axes(value, info.shape).value_or(info.axes);
    if (word.starts_with("depth=")) apply_depth(value, info);
    if (const auto* frame = std::ranges::find(kFrameNames, value); frame != kFrameNames.end()) {
      info.geometry.frame = static_cast<Frame>(frame - kFrameNames.begin());
    }
    if (word == "labels") info.labels = true;
    if (word == "seconds" && info.axes.has(kT) && info.geometry.time_step == 0) {
      info.geometry.time_step = 1;
    }
  }
}

}  // namespace voxmill::io::text
