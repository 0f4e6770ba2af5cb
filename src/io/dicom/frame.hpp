// A slice: where it lies in its file, in space and in time.
#pragma once

#include <array>
#include <cmath>
#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/dicom/instance.hpp"

namespace voxmill::io::dicom {

/// In millimetres, LPS.
struct Vector : std::array<double, 3> {
  friend Vector operator+(const Vector& a, const Vector& b) {
    return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
  }
  friend Vector operator*(const Vector& a, double b) { return {a[0] * b, a[1] * b, a[2] * b}; }
  friend Vector operator-(const Vector& a, const Vector& b) { return a + b * -1; }
  friend double dot(const Vector& a, const Vector& b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
  }
  friend double length(const Vector& a) { return std::sqrt(dot(a, a)); }
};

/// What orders the frames at one position.
struct Moment {
  /// Such as magnitude or phase.
  std::string kind;
  double echo = 0;
  double time_index = 0;
  std::vector<double> dimensions;
  /// In seconds, each 0 if unknown.
  double since_start = 0;
  double clock = 0;
  double acquisition = 0;
  double since_trigger = 0;
  double instance = 0;
  std::int64_t frame = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the generated comparisons.
  friend std::partial_ordering operator<=>(const Moment&, const Moment&) = default;
};

struct Frame {
  std::shared_ptr<const Instance> image;
  /// Its pixels within the file's frame, which in a mosaic are only some.
  Box box;
  double slope = 1;
  double intercept = 0;

  std::optional<Vector> position;
  /// The directions of x and y.
  Vector across{1, 0, 0};
  Vector down{0, 1, 0};
  /// Along x and y; zeros if unknown.
  std::array<double, 2> spacing{};
  /// What the file gives as the distance to the next slice; 0 if nothing.
  double step = 0;
  Moment moment;

  bool is_localiser = false;
  /// Whether its file is a whole volume or film, which other files do not continue.
  bool is_alone = false;
  bool is_film = false;
  /// Set in a segmentation, which leaves out the frames that are empty.
  std::optional<int> segment;
  bool has_labels = false;

  Vector normal() const {
    return {across[1] * down[2] - across[2] * down[1], across[2] * down[0] - across[0] * down[2],
            across[0] * down[1] - across[1] * down[0]};
  }
};

/// In the file's order. Links the functional groups in `fields` to what they share.
std::vector<Frame> frames_of(const std::shared_ptr<const Instance>& image, Fields& fields);

/// The slices that a Siemens scanner has laid side by side in `whole`.
std::vector<Frame> split_mosaic(const Frame& whole, const Fields& fields);

}  // namespace voxmill::io::dicom
