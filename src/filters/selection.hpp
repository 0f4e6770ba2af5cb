// Ranks of windows that the rank pattern does not take: the even ones and those off centre.
#pragma once

#include "filters/windows.hpp"

namespace voxmill {

/// The most voxels in such a window. Its program grows a little faster than that number.
inline constexpr std::int64_t kLargestUncentredWindow = 1024;

/// The key at `rank` in each sorted window, by a stencil. `outside` is a constant border's key.
Image select_rank(const Image& keys, const Reach& reach, std::int64_t rank, Border mode,
                  std::uint64_t outside);

}  // namespace voxmill
