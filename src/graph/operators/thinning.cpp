#include "voxmill/graph/operators/thinning.hpp"

#include <algorithm>

namespace voxmill::pattern {

std::string Thinning::describe() const {
  return std::string("thinning in ") + (is_flat() ? "2-D" : "3-D") +
         (has_strangers ? ", of labels" : "");
}

Traits Thinning::traits() const {
  Traits traits{.hooks = Traits::Hooks::load, .operations = 20};
  for (const Axis axis : kAllAxes) traits.whole.set(axis, frame[axis] > 1);
  // Three layers of bits, and one for each neighbour that may be a stranger. All are padded.
  const auto padding = [&](Axis axis, double most) {
    return 1 + most / static_cast<double>(std::max<std::int64_t>(frame[axis], 1));
  };
  traits.scratch = (has_strangers ? 4 : 0.5) * padding(kZ, is_flat() ? 0 : 1) * padding(kY, 8) *
                   padding(kX, 128);
  return traits;
}

bool Thinning::fits(const expr::Program& load, const Shape& domain,
                    std::span<const ImageInfo> tables, const ImageInfo& result) const {
  return load.outputs.size() == 1 && load.type() == type() && load.reach() == Index{} &&
         tables.empty() && result.shape == domain && result.type == PixelType::boolean &&
         frame == Shape{1, is_flat() ? 1 : domain[kZ], domain[kY], domain[kX], 1};
}

}  // namespace voxmill::pattern
