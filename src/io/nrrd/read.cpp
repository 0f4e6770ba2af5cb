#include <algorithm>

#include "io/format.hpp"
#include "io/nrrd/data.hpp"
#include "io/nrrd/extras.hpp"
#include "io/nrrd/grid.hpp"
#include "io/nrrd/write.hpp"
#include "io/text/dimensions.hpp"
#include "voxmill/filters/slice.hpp"
#include "voxmill/graph/build.hpp"
#include "voxmill/graph/operators/join.hpp"

namespace voxmill::io::nrrd {
namespace {

/// The kinds of channels that are said again in a written file.
constexpr std::string_view kKinds =
    "list point vector covariant-vector normal complex 2-vector 3-color RGB-color HSV-color "
    "XYZ-color 4-color RGBA-color 3-vector 3-gradient 3-normal 4-vector quaternion "
    "2D-symmetric-matrix 2D-masked-symmetric-matrix 2D-matrix 2D-masked-matrix "
    "3D-symmetric-matrix 3D-masked-symmetric-matrix 3D-matrix 3D-masked-matrix";

/// Tensors and gradients without a frame are in the file's own space. Other channels are not known
/// to have a direction at all, and ITK takes displacements to be in LPS whatever the space.
std::optional<Affine> read_frame(const Text& header, const Space& space, std::string_view kind) {
  if (space.rank == 0) return std::nullopt;
  const std::vector<Point> columns =
      read_points(header.fields, "measurement frame", space.rank, space.rank);
  const bool is_given = std::ranges::count(columns, Point{}) == 0;
  const bool is_implied = kind.ends_with("matrix") || header.value_of("modality") == "DWMRI";
  if (!is_given && !(is_implied && space.rank >= 3)) return std::nullopt;
  Affine frame = kIdentity;
  const std::size_t rank = std::min<std::size_t>(space.rank, 3);
  for (std::size_t row = 0; row < rank; ++row) {
    for (std::size_t i = 0; i < rank; ++i) {
      frame[row][i] = space.signs[row] * (is_given ? columns[i][row] : frame[row][i]) + 0.0;
    }
  }
  return frame;
}

Extras read_extras(const Text& header, const Space& space, const std::vector<Dimension>& dimensions,
                   const Arrangement& axes) {
  Extras extras{.pairs = header.pairs};
  for (const std::string_view kind : text::split(kKinds)) {
    if (axes.has(kC) && dimensions[axes.numbers[kC]].kind == text::folded(kind)) extras.kind = kind;
  }
  extras.frame = read_frame(header, space, extras.kind);
  const int time = axes.numbers[kT];
  if (axes.has(kT) && !header.value_of(index_values_key(time)).empty()) {
    extras.sequence = time;
    extras.label = dimensions[time].label;
    extras.unit = dimensions[time].unit;
  }
  return extras;
}

bool has_vectors(const Text& header, const ImageInfo& info, const Space& space,
                 std::string_view kind) {
  const bool is_vector = kind.ends_with("vector") || kind.ends_with("normal") ||
                         kind.ends_with("gradient") || kind == "point";
  return is_vector && is_float(info.type) && header.value_of("modality") != "DWMRI" &&
         info.shape[kC] == std::min<std::int64_t>(space.rank, 3);
}

/// Multiplies the vector at each voxel by `frame`.
Image turned(const Image& vectors, const Affine& frame) {
  const int count = static_cast<int>(vectors.info().shape[kC]);
  const PixelType type = vectors.dtype();
  std::vector<Image> parts;
  std::vector<expr::Value> sums;
  for (int row = 0; row < count; ++row) {
    parts.push_back(select(vectors, {.c = row}));
    std::optional<expr::Value> sum;
    for (int i = 0; i < count; ++i) {
      // A NaN stays out of the components that it has no part in.
      if (frame[row][i] == 0) continue;
      const expr::Value term = expr::input(i, type) * expr::parameter(type, frame[row][i]);
      sum = sum ? *sum + term : term;
    }
    sums.push_back(sum.value_or(expr::constant(type, 0)));
  }
  ImageInfo grid = vectors.info();
  grid.shape[kC] = 1;
  return graph::join(std::move(grid), parts, sums);
}

Image open(const std::filesystem::path& path, const ReadOptions& options) {
  const auto file = std::make_shared<const os::InputFile>(path);
  text::Reader reader(*file);
  const Text header = read_text(reader, path);
  const Space space = read_space(header.fields);
  const std::vector<Dimension> dimensions = read_dimensions(header.fields, space);
  const Arrangement axes = arrange(header, dimensions);

  ImageInfo info{
      .type = sample_type(header.fields),
      .geometry = read_geometry(header, space, dimensions, axes, options.unit.has_value()),
      .labels = is_named_as(path, ".seg") || !header.value_of("Segment0_ID").empty() ||
                header.value_of("DataNodeClassName") == "vtkMRMLLabelMapVolumeNode",
      .name = path.string()};
  for (const Axis axis : kAllAxes) {
    info.axes.set(axis, axes.has(axis));
    if (axes.has(axis)) info.shape[axis] = dimensions[axes.numbers[axis]].length;
  }
  text::apply_note(header.value_of(text::kNoteKey), info);

  Extras extras = read_extras(header, space, dimensions, axes);
  Affine frame = kIdentity;
  if (extras.frame && has_vectors(header, info, space, extras.kind))
    std::swap(frame, *extras.frame);
  info.header = carry(extras, info);
  const Image stored =
      read_data(header, info, axes.order, {file, reader.position()}, options.allow_outside);
  return frame == kIdentity ? stored : turned(stored, frame);
}

const Registered kNrrd({"NRRD", {".nrrd", ".nhdr"}, &open, &create});

}  // namespace
}  // namespace voxmill::io::nrrd
