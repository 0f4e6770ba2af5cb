// Axes, shapes and boxes. Inside the engine every image has all five axes; one that the user's
// image lacks has length 1.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace voxmill {

/// An axis, as a subscript of `Index`.
enum Axis : std::uint8_t { kT, kZ, kY, kX, kC };
inline constexpr int kAxisCount = 5;
inline constexpr std::array<Axis, kAxisCount> kAllAxes{kT, kZ, kY, kX, kC};
inline constexpr std::string_view kAxisLetters = "tzyxc";

/// One number for each of t, z, y, x and c: a position, an offset, a radius or strides.
using Index = std::array<std::int64_t, kAxisCount>;
using Shape = Index;
inline constexpr Shape kOneSample{1, 1, 1, 1, 1};

constexpr std::int64_t sample_count(const Shape& shape) {
  return shape[kT] * shape[kZ] * shape[kY] * shape[kX] * shape[kC];
}

/// The axes that `letters` names, in the order written. Refuses unknown and repeated letters.
std::vector<Axis> parse_axes(std::string_view letters);

/// A subset of the axes, always in the order tzyxc.
class Axes {
 public:
  constexpr Axes() = default;
  constexpr Axes(std::initializer_list<Axis> axes) {
    for (const Axis axis : axes) set(axis, true);
  }
  Axes(std::string_view letters);
  Axes(const char* letters) : Axes(std::string_view(letters)) {}

  constexpr bool has(Axis axis) const { return (bits_ >> axis & 1U) != 0; }
  constexpr void set(Axis axis, bool present) {
    bits_ = present ? bits_ | 1U << axis : bits_ & ~(1U << axis);
  }
  constexpr bool empty() const { return bits_ == 0; }
  std::vector<Axis> list() const;
  std::string letters() const;

  friend constexpr Axes operator&(Axes a, Axes b) { return a.bits_ &= b.bits_, a; }
  friend constexpr Axes operator|(Axes a, Axes b) { return a.bits_ |= b.bits_, a; }
  friend constexpr bool operator==(Axes, Axes) = default;

 private:
  unsigned bits_ = 0;
};

inline constexpr Axes kSpatialAxes{kZ, kY, kX};

/// The lengths of `axes`, as in "62x128x128", or "scalar" for no axes.
std::string to_text(const Shape& shape, Axes axes);

/// The samples from `start` up to but not including `start + shape`.
struct Box {
  Index start{};
  Shape shape{};

  constexpr std::int64_t end(Axis axis) const { return start[axis] + shape[axis]; }
  friend constexpr bool operator==(const Box&, const Box&) = default;
};

/// The smallest box that holds both.
Box bounds(const Box& a, const Box& b);

}  // namespace voxmill
