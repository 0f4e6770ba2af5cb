#include "runtime/split.hpp"

#include <cmath>
#include <cstring>

namespace voxmill::runtime {
namespace {

// What the windows make of a constant border, with the roundings that a device would make.
template <class T>
std::uint64_t filter_constant(std::uint64_t bits, const pattern::Separable& windows) {
  T value{};
  std::memcpy(&value, &bits, sizeof value);
  for (const Axis axis : pattern::kLineOrder) {
    const std::vector<double>& weights = windows[axis].weights;
    if (weights.empty()) continue;
    T sum = static_cast<T>(weights[0]) * value;
    for (std::size_t k = 1; k < weights.size(); ++k) {
      sum = std::fma(static_cast<T>(weights[k]), value, sum);
    }
    value = sum;
  }
  std::memcpy(&bits, &value, sizeof value);
  return bits;
}

}  // namespace

std::pair<pattern::Lines, pattern::Lines> split_last_axis(const pattern::Lines& lines) {
  Axis last = kX;
  for (const Axis axis : pattern::kLineOrder) {
    if (lines.terms[0][axis].active()) last = axis;
  }
  pattern::Lines early = lines;
  pattern::Lines late{lines.kind, lines.type, {{}}, lines.border, lines.outside};
  std::swap(early.terms[0][last], late.terms[0][last]);
  if (lines.kind == pattern::Lines::Kind::correlate && lines.border == Border::constant) {
    late.outside = lines.type == PixelType::float32
                       ? filter_constant<float>(lines.outside, early.terms[0])
                       : filter_constant<double>(lines.outside, early.terms[0]);
  }
  return {std::move(early), std::move(late)};
}

}  // namespace voxmill::runtime
