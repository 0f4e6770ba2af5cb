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
  using Real = Vector<T>;

#include "backends/recursion.inc"

  /// Two vectors of lines hide each other's latency.
  static constexpr int kWidth = 2;
  static constexpr std::int64_t kStep = kVectorBytes<T>;

  struct Numbers {
    HWY_INLINE explicit Numbers(const double* given) {
      UNROLL for (int k = 0; k < kNumbers; ++k) at[k] = REAL(given[k]);
    }

    Real at[kNumbers];
  };

  /// The states of the lines from `column` bytes into a row.
  INLINE void load_states(const std::byte* from, std::int64_t column, State (&states)[kWidth]) {
    UNROLL for (int i = 0; i < kWidth; ++i) UNROLL for (int k = 0; k < 4; ++k) {
      states[i].part[k] = load<T>(from + 4 * (column + i * kStep) + k * kStep);
    }
  }
  INLINE void store_states(const State (&states)[kWidth], std::int64_t column, std::byte* to) {
    UNROLL for (int i = 0; i < kWidth; ++i) {
      store_all<T>(states[i].part, to + 4 * (column + i * kStep), false);
    }
  }

  static void start(const double* given, const Panel& panel, std::byte* states) {
    const Numbers numbers(given);
    for (std::int64_t column = 0; column < round_up(panel.bytes, kWidth * kStep); column += kStep) {
      store_all<T>(steady_state(numbers.at, load<T>(panel.data + column)).part, states + 4 * column,
                   false);
    }
  }

  static void absorb_rows(const double* given, const Panel& panel, bool inside, std::byte* memory) {
    const Numbers numbers(given);
    const auto [data, pitch, count, bytes] = panel;
    for (std::int64_t column = 0; column < bytes; column += kWidth * kStep) {
      State states[kWidth];
      load_states(memory, column, states);
      for (std::int64_t row = 0; row < count; ++row) {
        UNROLL for (int i = 0; i < kWidth; ++i) {
          absorb(numbers.at, &states[i], load<T>(data + row * pitch + column + i * kStep));
        }
        if (inside && row % kStretch == kStretch - 1) {
          UNROLL for (State& state : states) settle(&state);
        }
      }
      store_states(states, column, memory);
    }
  }

  static void filter(const double* given, const Panel& panel, const std::byte* forward,
                     std::byte* backward, std::byte* work) {
    const Numbers numbers(given);
    const auto [data, pitch, count, bytes] = panel;
    for (std::int64_t column = 0; column < bytes; column += kWidth * kStep) {
      State states[kWidth];
      load_states(forward, column, states);
      for (std::int64_t row = 0; row < count; ++row) {
        UNROLL for (int i = 0; i < kWidth; ++i) {
          absorb(numbers.at, &states[i], load<T>(data + row * pitch + column + i * kStep));
          store<T>(respond(numbers.at + kForward, &states[i], REAL(0)),
                   work + (row * kWidth + i) * kStep);
        }
        if (row % kStretch == kStretch - 1) {
          UNROLL for (State& state : states) settle(&state);
        }
      }
      load_states(backward, column, states);
      for (std::int64_t row = count - 1; row >= 0; --row) {
        UNROLL for (int i = 0; i < kWidth; ++i) {
          std::byte* const place = data + row * pitch + column + i * kStep;
          const Real sum = load<T>(work + (row * kWidth + i) * kStep);
          const Real result = respond(numbers.at + kBackward, &states[i], sum);
          absorb(numbers.at, &states[i], load<T>(place));
          store<T>(result, place);
        }
        if (row % kStretch == 0) {
          UNROLL for (State& state : states) settle(&state);
        }
      }
      store_states(states, column, backward);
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
