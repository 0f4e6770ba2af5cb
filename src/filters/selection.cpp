#include "filters/selection.hpp"

namespace voxmill {
namespace {

using expr::Value;

std::vector<expr::Offset> offsets_of(const Reach& reach) {
  std::vector<expr::Offset> offsets(1);
  for (const Axis axis : kAllAxes) {
    std::vector<expr::Offset> longer;
    for (expr::Offset offset : offsets) {
      for (std::int64_t step = -reach.before[axis]; step <= reach.after[axis]; ++step) {
        offset[axis] = static_cast<int>(step);
        longer.push_back(offset);
      }
    }
    offsets = std::move(longer);
  }
  return offsets;
}

// Batcher's odd-even merge sort. Compiling drops what the one key that is kept does not depend on.
void sort(std::vector<Value>& keys) {
  const std::size_t count = keys.size();
  for (std::size_t run = 1; run < count; run *= 2) {
    for (std::size_t gap = run; gap > 0; gap /= 2) {
      for (std::size_t start = gap % run; start + gap < count; start += 2 * gap) {
        for (std::size_t i = start; i < start + gap && i + gap < count; ++i) {
          if (i / (2 * run) != (i + gap) / (2 * run)) continue;
          const Value lower = min(keys[i], keys[i + gap]);
          keys[i + gap] = max(keys[i], keys[i + gap]);
          keys[i] = lower;
        }
      }
    }
  }
}

}  // namespace

Image select_rank(const Image& keys, const Reach& reach, std::int64_t rank, Border mode,
                  std::uint64_t outside) {
  // A stencil's border is a double, which cannot hold every key. So the border's key is made zero
  // on the way in, and restored in each neighbour.
  const PixelType type = keys.dtype();
  const auto flip = [&](const Value& key) {
    return outside == 0 ? key : key ^ expr::parameter(type, outside);
  };
  return graph::stencil(graph::map(keys, flip), type, mode, 0, [&](const graph::Neighbours& at) {
    std::vector<Value> window;
    for (const expr::Offset& offset : offsets_of(reach)) window.push_back(flip(at(offset)));
    sort(window);
    return window[rank];
  });
}

}  // namespace voxmill
