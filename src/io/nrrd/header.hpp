// NRRD: a header of "field: value" and "key:=value" lines, and samples after it (.nrrd) or beside
// it (.nhdr).
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/fields.hpp"
#include "io/text/reader.hpp"
#include "voxmill/core/pixel_type.hpp"

namespace voxmill::io::nrrd {

struct Pair {
  std::string key;
  /// With its escapes.
  std::string value;
};

/// Coordinates in a file's own space.
using Point = std::vector<double>;

/// What a header says of one dimension. Numbers that it does not give are NaN.
struct Dimension {
  std::int64_t length;
  /// Folded, and empty if unknown.
  std::string kind;
  std::string label;
  std::string unit;
  /// Empty for "none".
  Point direction;
  /// From the spacing or the extent, in `unit`.
  double step;
  /// The position of the first sample, from the extent.
  double first;
};

struct Text {
  text::Fields fields;
  std::vector<Pair> pairs;
  /// The lines after "data file: LIST".
  std::vector<std::string> listed;

  /// Empty if there is no such key.
  std::string_view value_of(std::string_view key) const;
};

/// Leaves `reader` where attached samples begin.
Text read_text(text::Reader& reader, const std::filesystem::path& path);

PixelType sample_type(const text::Fields& fields);

/// The world of a file, in which its directions and its origin are given.
struct Space {
  /// 0 if it has none. A fourth coordinate is time.
  std::size_t rank = 0;
  /// What turns each coordinate to LPS.
  std::array<double, 3> signs{1, 1, 1};
};

Space read_space(const text::Fields& fields);

/// A field of `count` points of `rank` coordinates, each of which may be "none".
std::vector<Point> read_points(const text::Fields& fields, std::string_view name, std::size_t count,
                               std::size_t rank);

/// A field of `count` words, which may be in quotes. "???" and "none" give empty ones.
std::vector<std::string> read_words(const text::Fields& fields, std::string_view name,
                                    std::size_t count);

/// Fastest first.
std::vector<Dimension> read_dimensions(const text::Fields& fields, const Space& space);

}  // namespace voxmill::io::nrrd
