// Correlation along and across rows. Loads are scarcer than multiply-adds, so one loaded vector
// serves several outputs, each at a different tap.
#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/correlation.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

constexpr int kOutputs = 4;
constexpr int kWidth = kRegisters / 8;

/// Sums for `kCount` outputs of `kVectors` vectors each. Output `i` lags `i * lag` steps behind the
/// first, so at step `j` it takes tap `j - i * lag` of `Source::at(j, vector)`.
template <class T, int kCount, int kVectors>
class Sums {
 public:
  /// There must be at least `(kCount - 1) * lag` taps.
  template <class Source>
  HWY_INLINE Sums(const Source& source, const Taps& taps, std::int64_t lag)
      : weights_(reinterpret_cast<const T*>(taps.weights.data())), lag_(lag) {
    // Adding -0 changes no number, so the first tap is a plain product.
    UNROLL for (auto& output : sums_) {
      UNROLL for (auto& sum : output) sum = hn::Set(Tag<T>(), T{-0.0});
    }
    UNROLL for (int last = 0; last + 1 < kCount; ++last) add(source, 0, last, last * lag, lag);
    add(source, 0, kCount - 1, (kCount - 1) * lag, taps.count - (kCount - 1) * lag);
    UNROLL for (int first = 1; first < kCount; ++first) {
      add(source, first, kCount - 1, taps.count + (first - 1) * lag, lag);
    }
  }

  HWY_INLINE const auto& operator[](int output) const { return sums_[output]; }

 private:
  template <class Source>
  HWY_INLINE void add(const Source& source, int first, int last, std::int64_t start,
                      std::int64_t steps) {
    for (std::int64_t step = start; step < start + steps; ++step) {
      Vector<T> samples[kVectors];
      UNROLL for (int v = 0; v < kVectors; ++v) samples[v] = load<T>(source.at(step, v));
      UNROLL for (int i = 0; i < kCount; ++i) {
        if (i < first || i > last) continue;
        const auto weight = hn::Set(Tag<T>(), weights_[step - i * lag_]);
        UNROLL for (int v = 0; v < kVectors; ++v) {
          sums_[i][v] = fused(weight, samples[v], sums_[i][v]);
        }
      }
    }
  }

  const T* weights_;
  std::int64_t lag_;
  Vector<T> sums_[kCount][kVectors];
};

struct AlongRow {
  const std::byte* row;
  std::int64_t tap_bytes;
  std::int64_t vector_bytes;

  HWY_INLINE const std::byte* at(std::int64_t step, int vector) const {
    return row + step * tap_bytes + vector * vector_bytes;
  }
};

template <class T>
void along(const std::byte* row, std::int64_t channels, const Taps& taps, std::byte* out,
           std::int64_t bytes, std::byte* /*work*/) {
  constexpr std::int64_t kBytes = kVectorBytes<T>;
  const std::int64_t tap_bytes = channels * std::int64_t{sizeof(T)};
  std::int64_t at = 0;
  // The next vector of outputs meets the same samples a vector's worth of taps later.
  if (channels == 1 && taps.count >= (kOutputs - 1) * kLanes<T>) {
    for (; at + kOutputs * kWidth * kBytes <= bytes; at += kOutputs * kWidth * kBytes) {
      const Sums<T, kOutputs, kWidth> sums(AlongRow{row + at, sizeof(T), kOutputs * kBytes}, taps,
                                           kLanes<T>);
      UNROLL for (int v = 0; v < kOutputs * kWidth; ++v) {
        store<T>(sums[v % kOutputs][v / kOutputs], out + at + v * kBytes);
      }
    }
  }
  constexpr int kVectors = std::min<std::int64_t>(8, kChunk / kBytes);
  for (; at < bytes; at += kVectors * kBytes) {
    const Sums<T, 1, kVectors> sums(AlongRow{row + at, tap_bytes, kBytes}, taps, 0);
    store_all<T>(sums[0], out + at, false);
  }
}

template <class T>
struct AcrossRows {
  const std::byte* const* rows;
  std::int64_t offset;

  HWY_INLINE const std::byte* at(std::int64_t step, int vector) const {
    return rows[step] + offset + vector * kVectorBytes<T>;
  }
};

template <class T, int kCount>
HWY_INLINE void across_piece(AcrossRows<T> source, const Taps& taps, std::byte* to,
                             const Rows& out) {
  const Sums<T, kCount, kWidth> sums(source, taps, 1);
  UNROLL for (int i = 0; i < kCount; ++i) store_all<T>(sums[i], to + i * out.pitch, out.streamed);
}

template <class T>
void across(const std::byte* const* rows, std::int64_t offset, const Taps& taps, const Rows& out,
            std::byte* /*work*/) {
  constexpr std::int64_t kPiece = kWidth * kVectorBytes<T>;
  const std::int64_t grouped = taps.count < kOutputs - 1 ? 0 : out.count / kOutputs * kOutputs;
  // A narrow column of all the rows stays in the first cache while the window slides down it.
  for (std::int64_t next = 0; next < out.bytes; next += kPiece) {
    const std::int64_t at = piece_start(next, kPiece, out);
    std::int64_t i = 0;
    for (; i < grouped; i += kOutputs) {
      across_piece<T, kOutputs>({rows + i, offset + at}, taps, out.data + i * out.pitch + at, out);
    }
    for (; i < out.count; ++i) {
      across_piece<T, 1>({rows + i, offset + at}, taps, out.data + i * out.pitch + at, out);
    }
  }
}

LineKernels correlation(PixelType type) {
  if (type == PixelType::float32) return {along<float>, across<float>};
  return {along<double>, across<double>};
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(correlation);

LineKernels find_correlation(PixelType type) { return HWY_DYNAMIC_DISPATCH(correlation)(type); }

}  // namespace voxmill::cpu
#endif
