#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace voxmill::cpu {

/// Two samples to put in order.
using Exchange = std::array<std::uint8_t, 2>;

/// The most samples that a network takes. For more, bisection is faster.
inline constexpr std::int64_t kLargestNetwork = 32;

/// Exchanges after which one sample is in its sorted place: Batcher's merge exchange sort, less
/// what cannot affect that sample.
class Network {
 public:
  constexpr Network() = default;
  constexpr Network(std::size_t count, std::int64_t rank) {
    const std::size_t half = std::bit_ceil(count) / 2;
    // From the last round to the first, which tells which samples matter.
    std::array<bool, kLargestNetwork> matters{};
    matters[rank] = true;
    for (std::size_t bit = 1; bit <= half; bit *= 2) {
      for (std::size_t span = 2 * bit; span <= 2 * half; span *= 2) {
        const bool opening = span == 2 * half;
        const std::size_t gap = opening ? bit : span - bit;
        for (std::size_t i = 0; i + gap < count; ++i) {
          if (((i & bit) == 0) != opening || (!matters[i] && !matters[i + gap])) continue;
          matters[i] = matters[i + gap] = true;
          exchanges_[--first_] = {static_cast<std::uint8_t>(i), static_cast<std::uint8_t>(i + gap)};
        }
      }
    }
  }

  constexpr const Exchange* begin() const { return exchanges_.data() + first_; }
  constexpr const Exchange* end() const { return exchanges_.data() + exchanges_.size(); }

 private:
  /// Sorting the most samples takes 15 rounds.
  std::array<Exchange, 15 * kLargestNetwork / 2> exchanges_{};
  std::size_t first_ = exchanges_.size();
};

}  // namespace voxmill::cpu
