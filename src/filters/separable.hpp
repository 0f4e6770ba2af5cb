// Separable linear filters.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "voxmill/core/border.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill {

/// An odd number of weights for each of t, z, y and x, from the lowest offset up; none to skip one.
using Weights = std::array<std::vector<double>, 4>;

/// The weights of a Gaussian of `sigma` voxels, or of its derivative per `step`, as SciPy's.
std::vector<double> gaussian_weights(double sigma, int order, double step,
                                     std::optional<std::int64_t> cut = {});

/// Those that smooth along each axis.
Weights gaussian_weights(const std::array<double, kAxisCount>& sigma);

/// `weights`, of which `before` come before a voxel's own, with the zeros that centre them.
std::vector<double> centred(std::vector<double> weights, std::int64_t before);

/// Correlates along each axis in turn, in the float type `work`.
Image correlate_separable(const Image& image, Weights weights, PixelType work, Border mode,
                          double cval);

}  // namespace voxmill
