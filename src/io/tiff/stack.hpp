// How the pages of a file make an image. TIFF itself does not say; programs describe it in the
// first page, each in its own way.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/tiff/page.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill::io::tiff {

/// What the first page says of the file.
struct Preface {
  std::filesystem::path path;
  Page page;
  std::string description;
  std::string software;
  /// Pixels to the unit along y and x; 0 if absent.
  std::array<double, 2> resolution{};
  int resolution_unit = RESUNIT_NONE;
};

struct Stack {
  /// Pages along t, z and c. A page's own channels run faster than those of `counts`.
  Shape counts = kOneSample;
  /// From a position among `counts` to the number of a plane.
  Index strides{};
  /// Axes that are there even if their length is 1.
  Axes axes{kY, kX};
  Geometry geometry;
  /// The page of each plane. If empty, they are those of full size, in order.
  std::vector<std::int64_t> pages;
  /// Whether the planes may follow the first without directories of their own.
  bool may_lack_directories = false;
  /// Whether c stands for an array's third axis, which the user's names expect before y and x.
  bool has_early_channels = false;

  std::int64_t plane_count() const { return sample_count(counts); }
  std::int64_t plane_at(const Index& position) const;
  /// Makes `axis` the slowest so far. False if the count is impossible.
  bool add_axis(Axis axis, std::int64_t count);
  /// Takes spacings along z, y and x, and calibrates the stack if all are known. One of z is not
  /// needed for a single slice.
  void calibrate(const std::array<Length, 3>& spacings);
};

/// Each gives nothing if the description is not of its kind.
std::optional<Stack> parse_imagej(const Preface& preface);
std::optional<Stack> parse_ome(const Preface& preface, std::int64_t directories);
/// If the user `renames` the axes, an array's are taken in order where their names are of no use.
std::optional<Stack> parse_shaped(const Preface& preface, bool renames);

/// What programs call a unit, as a length in one of ours; with no unit if it is not known.
Length length_in(double value, std::string_view unit);
/// 0 if the unit is not known.
double seconds_in(double value, std::string_view unit);

/// Descriptions of an image whose pages are in the order tzc, and have `samples` channels each.
std::string imagej_description(const ImageInfo& info, std::int64_t samples);
std::string ome_description(const ImageInfo& info, std::int64_t samples);

/// No description holds all of a geometry, the mark of labels, or axes of length 1. A note in the
/// Software field does, which other programs replace when they save the file.
std::string make_note(const ImageInfo& info);
void apply_note(const Preface& preface, ImageInfo& info);

}  // namespace voxmill::io::tiff
