#include "voxmill/graph/operators/moments.hpp"

#include <algorithm>

namespace voxmill::pattern {

std::string Moments::describe() const { return "moments of runs along y"; }

Traits Moments::traits() const { return {.hooks = Traits::Hooks::load, .operations = 8}; }

std::optional<Box> Moments::domain_for(const Box& box) const {
  Box domain = box;
  domain.start[kY] = box.start[kY] / 3 * kRun;
  domain.shape[kY] = std::min((box.end(kY) + 2) / 3 * kRun, rows) - domain.start[kY];
  return domain;
}

bool Moments::fits(const expr::Program& load, const Shape& domain,
                   std::span<const ImageInfo> tables, const ImageInfo& result) const {
  if (domain[kY] != rows) return false;
  Shape summaries = domain;
  summaries[kY] = 3 * runs();
  return load.outputs.size() == 1 && load.type() == PixelType::float32 && tables.empty() &&
         result.shape == summaries && result.type == PixelType::float64;
}

}  // namespace voxmill::pattern
