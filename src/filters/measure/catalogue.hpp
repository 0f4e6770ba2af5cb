// The columns that `measure` can give.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "voxmill/filters/measure.hpp"

namespace voxmill::measuring {

/// What is being measured.
struct Subject {
  Subject(std::string_view step, const Image& labels, const MeasureOptions& options);

  /// That the labels and the intensity share.
  ImageInfo grid;
  /// The axes that objects extend along, the spatial ones of those, and those that tell frames
  /// apart.
  Axes over;
  std::vector<Axis> space;
  Axes frames;
  PixelType label_type;
  std::optional<PixelType> value_type;
};

enum class Quantity : std::uint8_t {
  label,
  frame,
  count,
  volume,
  centroid,
  start,
  stop,
  world,
  length,
  direction,
  surface,
  // Of the intensity.
  mean,
  std,
  variance,
  min,
  max,
  sum
};

struct Heading {
  std::string name;
  Quantity quantity = Quantity::label;
  PixelType type = PixelType::float64;
  /// Of the image, or for `world` and `direction` of the world.
  Axis axis = kX;
  /// The channel, or the principal axis from the longest on.
  std::int64_t number = 0;
  /// Whether it comes without being named.
  bool is_usual = true;
};

/// The keys, and then the columns that `names` ask for in their order, each once.
std::vector<Heading> choose_columns(std::string_view step, const Subject& subject,
                                    const std::vector<std::string>& names);

}  // namespace voxmill::measuring
