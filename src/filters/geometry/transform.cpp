#include "filters/geometry/gather.hpp"
#include "filters/geometry/index_map.hpp"
#include "filters/geometry/matrix.hpp"

namespace voxmill {
namespace {

const Declaration kTransform(
    "transform", "Geometry",
    "Applies an affine transform in world coordinates.\n"
    "As in ITK, the matrix takes each point of the result to the point of the image that it shows.",
    &transform,
    {input("image", "What to move."),
     input(
         "matrix",
         "4x4 or 3x4 on (x, y, z, 1) in the image's unit; or 2x3 on (x, y, 1), as is 3x3 in 2-D.")},
    with_interpolation_options<TransformOptions>(
        {option("like", &TransformOptions::like,
                "The result takes its grid; if not given, the image's.")}));

Affine in_space(const Matrix& matrix, bool has_depth) {
  const std::vector<double>& entries = matrix.entries;
  const bool is_spatial = has_shape(matrix, 4, 4) || has_shape(matrix, 3, 4);
  if (!is_spatial && !has_shape(matrix, 2, 3) && (has_depth || !has_shape(matrix, 3, 3))) {
    refuse(kTransform.name(), "matrix", to_text(matrix),
           has_depth ? "finite and 4x4, 3x4 or 2x3" : "finite and 4x4, 3x4, 3x3 or 2x3");
  }
  const std::vector<int> places = is_spatial ? std::vector{0, 1, 2, 3} : std::vector{0, 1, 3};
  Affine affine = kIdentity;
  for (std::size_t k = 0; k < entries.size(); ++k)
    affine[places[k / places.size()]][places[k % places.size()]] = entries[k];
  if (affine[3] != kIdentity[3])
    refuse(kTransform.name(), "matrix", to_text(matrix),
           "affine, with a last row of zeros and a 1");
  return affine;
}

}  // namespace

Image transform(const Image& image, const Matrix& matrix, const TransformOptions& options) {
  kTransform.check(options);
  const std::string& step = kTransform.name();
  const ImageInfo& info = image.info();
  const Interpolator how({step, image, {}}, info, options.interpolation, options.dtype);
  const ImageInfo grid = options.like ? on_grid_of(step, info, options.like->info()) : info;
  const Affine map = index_map(info, grid, in_space(matrix, info.axes.has(kZ)));
  return gather(step, image, grid, {.map = map, .mode = options.mode, .cval = options.cval}, how);
}

}  // namespace voxmill
