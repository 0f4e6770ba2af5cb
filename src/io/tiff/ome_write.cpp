#include <fmt/format.h>

#include "io/directions.hpp"
#include "io/tiff/stack.hpp"

namespace voxmill::io::tiff {
namespace {

// In the order of `PixelType`. The sink refuses integers of 64 bits.
constexpr std::array<std::string_view, 11> kTypes{
    "uint8", "uint8", "int8", "uint16", "int16", "uint32", "int32", "", "", "float", "double"};

/// The position of the first plane, if it tells where the image lies.
std::string first_plane(const Geometry& geometry) {
  const Affine& a = geometry.affine;
  if (!geometry.calibrated() || !is_upright(geometry) ||
      (a[0][3] == 0 && a[1][3] == 0 && a[2][3] == 0)) {
    return {};
  }
  std::string text = R"(<Plane TheZ="0" TheT="0" TheC="0")";
  for (int k = 0; k < 3; ++k) {
    text += fmt::format(R"( Position{0}="{1}" Position{0}Unit="{2}")", "XYZ"[k], a[k][3],
                        geometry.unit == Unit::um ? "&#181;m" : name_of(geometry.unit));
  }
  return text + "/>";
}

}  // namespace

// It holds numbers and fixed words only, so nothing needs escaping.
std::string ome_description(const ImageInfo& info, std::int64_t samples) {
  std::string text = fmt::format(
      R"(<?xml version="1.0" encoding="UTF-8"?>)"
      R"(<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" Creator="Voxmill">)"
      R"(<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="{}" )"
      R"(BigEndian="false" Interleaved="{}")",
      kTypes[static_cast<int>(info.type)], samples > 1);
  const Geometry& geometry = info.geometry;
  for (const Axis axis : kAllAxes) {
    const char letter = "TZYXC"[axis];
    text += fmt::format(R"( Size{}="{}")", letter, info.shape[axis]);
    if (!geometry.calibrated() || !kSpatialAxes.has(axis)) continue;
    text += fmt::format(R"( PhysicalSize{}="{}")", letter, geometry.spacing(axis));
    if (geometry.unit == Unit::um) continue;  // The default, whose name is not ASCII.
    text += fmt::format(R"( PhysicalSize{}Unit="{}")", letter, name_of(geometry.unit));
  }
  if (geometry.time_step > 0) text += fmt::format(R"( TimeIncrement="{}")", geometry.time_step);
  text += '>';
  const std::int64_t channels = info.shape[kC] / samples;
  for (std::int64_t c = 0; c < channels; ++c) {
    text += fmt::format(R"(<Channel ID="Channel:0:{}" SamplesPerPixel="{}"/>)", c, samples);
  }
  return text + fmt::format(R"(<TiffData IFD="0" PlaneCount="{}"/>{}</Pixels></Image></OME>)",
                            info.shape[kT] * info.shape[kZ] * channels, first_plane(geometry));
}

}  // namespace voxmill::io::tiff
