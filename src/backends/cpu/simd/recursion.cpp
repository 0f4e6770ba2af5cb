#include "backends/cpu/simd/recursion.hpp"

#include "backends/cpu/simd/targets.hpp"
#include "voxmill/graph/operators/recursion.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/recursion.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/reals.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kStretch = pattern::Recursion::kStretch;

template <class T>
struct Kernels {
  using Real = Reals<T, 2>;
  static constexpr std::int64_t kCell = Real::kBytes;

#include "backends/recursion.inc"

  struct Numbers {
    HWY_INLINE explicit Numbers(const double* given) {
      UNROLL for (int k = 0; k < kNumbers; ++k) at[k] = REAL(given[k]);
    }

    Real at[kNumbers];
  };

  /// The state of the lines from `column` bytes into a row.
  INLINE State state_at(const std::byte* states, std::int64_t column) {
    State state;
    UNROLL for (int k = 0; k < 4; ++k) state.part[k] = Real::at(states + 4 * column + k * kCell);
    return state;
  }
  INLINE void put(const State& state, std::byte* states, std::int64_t column) {
    UNROLL for (int k = 0; k < 4; ++k) state.part[k].put(states + 4 * column + k * kCell);
  }

  static void start(const double* given, const Panel& panel, std::byte* states) {
    const Numbers numbers(given);
    for (std::int64_t column = 0; column < panel.bytes; column += kCell)
      put(steady_state(numbers.at, Real::at(panel.data + column)), states, column);
  }

  static void absorb_rows(const double* given, const Panel& panel, bool inside, std::byte* states) {
    const Numbers numbers(given);
    const auto [data, pitch, count, bytes] = panel;
    for (std::int64_t column = 0; column < bytes; column += kCell) {
      State state = state_at(states, column);
      for (std::int64_t row = 0; row < count; ++row) {
        absorb(numbers.at, &state, Real::at(data + row * pitch + column));
        if (inside && row % kStretch == kStretch - 1) settle(&state);
      }
      put(state, states, column);
    }
  }

  static void filter(const double* given, const Panel& panel, const std::byte* forward,
                     std::byte* backward, std::byte* work) {
    const Numbers numbers(given);
    const auto [data, pitch, count, bytes] = panel;
    for (std::int64_t column = 0; column < bytes; column += kCell) {
      State state = state_at(forward, column);
      for (std::int64_t row = 0; row < count; ++row) {
        absorb(numbers.at, &state, Real::at(data + row * pitch + column));
        respond(numbers.at + kForward, &state, REAL(0)).put(work + row * kCell);
        if (row % kStretch == kStretch - 1) settle(&state);
      }
      state = state_at(backward, column);
      for (std::int64_t row = count - 1; row >= 0; --row) {
        std::byte* const place = data + row * pitch + column;
        const Real result = respond(numbers.at + kBackward, &state, Real::at(work + row * kCell));
        absorb(numbers.at, &state, Real::at(place));
        result.put(place);
        if (row % kStretch == 0) settle(&state);
      }
      put(state, backward, column);
    }
  }
};

RecursionKernels recursion_kernels(PixelType type) {
  const auto of = []<class K>(K) { return RecursionKernels{K::start, K::absorb_rows, K::filter}; };
  return type == PixelType::float32 ? of(Kernels<float>{}) : of(Kernels<double>{});
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(recursion_kernels);

RecursionKernels find_recursion(PixelType type) {
  return HWY_DYNAMIC_DISPATCH(recursion_kernels)(type);
}

}  // namespace voxmill::cpu
#endif
