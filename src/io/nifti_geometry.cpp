#include <algorithm>
#include <cmath>

#include "io/nifti_header.hpp"

namespace voxmill::io {
namespace {

// NIfTI's world is RAS, so its first two axes point the other way from LPS.
constexpr std::array<double, 3> kRasSigns{-1, -1, 1};

Affine from_ras(const nifti_dmat44& ras) {
  Affine lps = kIdentity;
  for (int row = 0; row < 3; ++row) {
    // Adding zero turns -0 into 0.
    for (int i = 0; i < 4; ++i) lps[row][i] = kRasSigns[row] * ras.m[row][i] + 0.0;
  }
  return lps;
}

double column_product(const Affine& affine, int a, int b) {
  return affine[0][a] * affine[0][b] + affine[1][a] * affine[1][b] + affine[2][a] * affine[2][b];
}

bool is_usable(const nifti_dmat44& matrix) {
  nifti_dmat33 linear{};
  for (int row = 0; row < 3; ++row) std::copy_n(matrix.m[row], 3, linear.m[row]);
  return std::isnormal(nifti_dmat33_determ(linear)) &&
         std::isfinite(matrix.m[0][3] + matrix.m[1][3] + matrix.m[2][3]);
}

double voxel_size(const nifti_2_header& header, int dimension) {
  const double size = std::abs(header.pixdim[dimension]);
  return std::isnormal(size) ? size : 1;
}

nifti_dmat44 sform(const nifti_2_header& header) {
  nifti_dmat44 matrix{};
  auto& m = matrix.m;
  for (int i = 0; i < 4; ++i) {
    m[0][i] = header.srow_x[i];
    m[1][i] = header.srow_y[i];
    m[2][i] = header.srow_z[i];
  }
  // Some programs give a single slice no thickness.
  if (m[0][2] == 0 && m[1][2] == 0 && m[2][2] == 0 && (header.dim[0] < 3 || header.dim[3] == 1)) {
    const nifti_dmat44 rows =
        nifti_make_orthog_dmat44(m[0][0], m[1][0], m[2][0], m[0][1], m[1][1], m[2][1], 0, 0, 0);
    for (int row = 0; row < 3; ++row) m[row][2] = rows.m[2][row];
  }
  return matrix;
}

nifti_dmat44 qform(const nifti_2_header& h) {
  return nifti_quatern_to_dmat44(h.quatern_b, h.quatern_c, h.quatern_d, h.qoffset_x, h.qoffset_y,
                                 h.qoffset_z, voxel_size(h, 1), voxel_size(h, 2), voxel_size(h, 3),
                                 h.pixdim[0]);
}

// The frames are numbered as NIfTI's, which count from 1.
Frame frame_of(int code) {
  return code <= NIFTI_XFORM_TEMPLATE_OTHER ? static_cast<Frame>(code - 1) : Frame::aligned;
}

Unit unit_of(const nifti_2_header& header) {
  const int code = XYZT_TO_SPACE(header.xyzt_units);
  if (code == NIFTI_UNITS_METER) return Unit::m;
  return code == NIFTI_UNITS_MICRON ? Unit::um : Unit::mm;
}

double time_step_of(const nifti_2_header& header) {
  const double step = header.pixdim[4];
  if (header.dim[0] < 4 || !std::isfinite(step) || step <= 0) return 0;
  switch (XYZT_TO_TIME(header.xyzt_units)) {
    case NIFTI_UNITS_SEC:
      return step;
    case NIFTI_UNITS_MSEC:
      return step / 1e3;
    case NIFTI_UNITS_USEC:
      return step / 1e6;
    case NIFTI_UNITS_UNKNOWN:
      return step == 1 ? 0 : step;  // A 1 without a unit is what writers put when they know none.
    default:
      return 0;  // The axis is a spectrum.
  }
}

struct SavedUnit {
  int code;
  double scale;
};

SavedUnit saved_unit(Unit unit) {
  if (unit == Unit::none) return {NIFTI_UNITS_UNKNOWN, 1};
  if (unit == Unit::m) return {NIFTI_UNITS_METER, 1};
  if (unit <= Unit::um) return {NIFTI_UNITS_MICRON, unit_ratio(unit, Unit::um)};
  return {NIFTI_UNITS_MM, unit_ratio(unit, Unit::mm)};
}

bool has_shear(const Affine& affine) {
  return std::ranges::any_of(std::array{0, 1, 2}, [&](int a) {
    const int b = (a + 1) % 3;
    const double lengths = std::sqrt(column_product(affine, a, a) * column_product(affine, b, b));
    return std::abs(column_product(affine, a, b)) > 1e-4 * lengths;
  });
}

}  // namespace

bool forms_disagree(const nifti_2_header& header, const Shape& shape) {
  if (header.sform_code <= 0 || header.qform_code <= 0) return false;
  if (!is_usable(sform(header)) || !is_usable(qform(header))) return false;
  // A quaternion of float32 is coarse near a half turn.
  constexpr double kRounding = 0.1;
  return grid_distance({from_ras(sform(header)), Unit::mm}, {from_ras(qform(header)), Unit::mm},
                       shape) > kRounding;
}

Geometry nifti_geometry(const nifti_2_header& header) {
  Geometry geometry{.unit = unit_of(header), .time_step = time_step_of(header)};
  if (header.sform_code > 0 && is_usable(sform(header))) {
    geometry.affine = from_ras(sform(header));
    geometry.frame = frame_of(header.sform_code);
  } else if (header.qform_code > 0 && is_usable(qform(header))) {
    geometry.affine = from_ras(qform(header));
    geometry.frame = frame_of(header.qform_code);
  } else {
    for (int i = 0; i < 3; ++i) geometry.affine[i][i] = voxel_size(header, i + 1);
  }
  return geometry;
}

void set_nifti_geometry(nifti_2_header& header, const Geometry& geometry) {
  const SavedUnit unit = saved_unit(geometry.unit);
  nifti_dmat44 ras{};
  for (int i = 0; i < 4; ++i) {
    for (int row = 0; row < 3; ++row) {
      ras.m[row][i] = kRasSigns[row] * geometry.affine[row][i] * unit.scale + 0.0;
    }
    header.srow_x[i] = ras.m[0][i];
    header.srow_y[i] = ras.m[1][i];
    header.srow_z[i] = ras.m[2][i];
  }
  header.sform_code = static_cast<int>(geometry.frame) + 1;

  // The header is packed, so the library cannot be given pointers into it.
  std::array<double, 10> q{};
  nifti_dmat44_to_quatern(ras, &q[4], &q[5], &q[6], &q[7], &q[8], &q[9], &q[1], &q[2], &q[3],
                          q.data());
  for (int i = 0; i < 8; ++i) header.pixdim[i] = i < 4 ? q[i] : 1;
  header.quatern_b = q[4];
  header.quatern_c = q[5];
  header.quatern_d = q[6];
  header.qoffset_x = q[7];
  header.qoffset_y = q[8];
  header.qoffset_z = q[9];
  // A qform cannot shear, and a reader that prefers it must not be given a wrong one.
  header.qform_code = has_shear(geometry.affine) ? NIFTI_XFORM_UNKNOWN : header.sform_code;

  header.xyzt_units = unit.code;
  if (geometry.time_step > 0) {
    header.pixdim[4] = geometry.time_step;
    header.xyzt_units |= NIFTI_UNITS_SEC;
  }
}

}  // namespace voxmill::io
