#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

#include "io/format.hpp"
#include "io/metaimage/metaimage.hpp"
#include "io/options.hpp"
#include "io/text/dimensions.hpp"
#include "io/text/pair.hpp"

namespace voxmill::io::metaimage {
namespace {

ImageInfo in_millimetres(ImageInfo info) {
  Geometry& geometry = info.geometry;
  if (!geometry.calibrated()) return info;
  for (int row = 0; row < 3; ++row) {
    for (double& length : geometry.affine[row]) length *= unit_ratio(geometry.unit, Unit::mm);
  }
  geometry.unit = Unit::mm;
  return info;
}

/// The lines that do not depend on how the samples are stored.
std::string image_lines(const ImageInfo& info) {
  const int spatial = text::spatial_rank(info);
  std::vector<Axis> axes(text::kColumnAxes.begin(), text::kColumnAxes.begin() + spatial);
  if (info.axes.has(kT)) axes.push_back(kT);

  const Affine& affine = info.geometry.affine;
  std::vector<std::int64_t> lengths;
  std::vector<double> spacing;
  std::vector<double> offset;
  std::vector<double> matrix;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    lengths.push_back(info.shape[axes[i]]);
    spacing.push_back(info.geometry.spacing(axes[i]));
    offset.push_back(i < 3 ? affine[i][3] : 0);
    for (std::size_t row = 0; row < axes.size(); ++row) {
      matrix.push_back(i < 3 ? affine[row][i] / spacing[i] : kIdentity[row][i]);
    }
  }
  std::string lines = fmt::format(
      "ObjectType = Image\nNDims = {}\nDimSize = {}\nElementSpacing = {}\nOffset = {}\n"
      "TransformMatrix = {}\n",
      axes.size(), fmt::join(lengths, " "), fmt::join(spacing, " "), fmt::join(offset, " "),
      fmt::join(matrix, " "));
  if (const std::string note = text::make_note(info, spatial); !note.empty()) {
    lines += fmt::format("{} = {}\n", text::kNoteKey, note);
  }
  if (info.shape[kC] > 1) lines += fmt::format("ElementNumberOfChannels = {}\n", info.shape[kC]);
  return lines +
         fmt::format("ElementType = {}\nBinaryData = True\nBinaryDataByteOrderMSB = False\n",
                     kElementTypes[static_cast<int>(info.type)]);
}

}  // namespace

std::shared_ptr<graph::Sink> create(const ImageInfo& info, const std::filesystem::path& path,
                                    const WriteOptions& options) {
  const bool is_packed =
      choose_compression(options, path, {Compression::none, Compression::deflate}) !=
      Compression::none;
  const auto header = [is_packed, lines = image_lines(in_millimetres(info))](std::string_view name,
                                                                             std::int64_t bytes) {
    // The size is known only when the samples lie after it, so it always takes the same room.
    const std::string packing =
        is_packed ? fmt::format("True\nCompressedDataSize = {:<19}", bytes) : "False";
    return fmt::format("{}CompressedData = {}\nElementDataFile = {}\n", lines, packing, name);
  };
  const Packing packing = is_packed ? Packing::zlib : Packing::none;
  if (has_extension(path, ".mhd")) {
    return text::write_pair(info, packing, path, is_packed ? ".zraw" : ".raw", header);
  }
  return write_samples(info, {.packing = packing}, path,
                       {.header = [header](std::int64_t bytes) { return header("LOCAL", bytes); }});
}

}  // namespace voxmill::io::metaimage
