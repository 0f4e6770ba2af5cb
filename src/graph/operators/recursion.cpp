#include "voxmill/graph/operators/recursion.hpp"

namespace voxmill::pattern {

std::vector<double> Recursion::numbers() const {
  std::vector<double> all{gain};
  for (const auto& part :
       std::array<std::span<const double>, 4>{matrices, steady, forward, backward})
    all.insert(all.end(), part.begin(), part.end());
  return all;
}

std::string Recursion::describe() const {
  return std::string("recursion along ") + kAxisLetters[axis];
}

// The scratch is a state of float64 for each stretch.
Traits Recursion::traits() const { return {.whole = {axis}, .operations = 30, .scratch = 1}; }

bool Recursion::fits(const expr::Program& load, const Shape& domain,
                     std::span<const ImageInfo> tables, const ImageInfo& result) const {
  return axis <= kX && lead >= 0 && lead <= kLongestLead && is_float(result.type) &&
         load.outputs.size() == 1 && load.type() == result.type && load.reach() == Index{} &&
         !load.uses(expr::Op::index) && domain == result.shape && tables.empty();
}

}  // namespace voxmill::pattern
