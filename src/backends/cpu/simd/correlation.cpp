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

template <class T>
std::span<const T> weights_of(const Taps& taps) {
  return {reinterpret_cast<const T*>(taps.weights.data()), static_cast<std::size_t>(taps.count)};
}

/// Sums for `kCount` successive outputs of `kVectors` vectors each. At step `j`, output `i` takes
/// `Source::at(j, vector)` as its tap `j - i`.
template <class T, int kCount, int kVectors>
class Sums {
 public:
  /// There must be at least `kCount` taps.
  template <class Source>
  HWY_INLINE Sums(const Source& source, std::span<const T> weights) {
    UNROLL for (auto& weight : weights_) weight = hn::Zero(Tag<T>());
    const std::int64_t taps = std::ssize(weights);
    UNROLL for (int j = 0; j < kCount; ++j) add(source, j, weights[j], 0, j, true);
    for (std::int64_t j = kCount; j < taps; ++j) add(source, j, weights[j], 0, kCount - 1, false);
    UNROLL for (int i = 1; i < kCount; ++i) add(source, taps + i - 1, 0, i, kCount - 1, false);
  }

  HWY_INLINE auto& operator[](int output) { return sums_[output]; }

 private:
  /// One step for the outputs from `first` to `last`. Each hands its weight on to the next.
  template <class Source>
  HWY_INLINE void add(const Source& source, std::int64_t step, T weight, int first, int last,
                      bool last_begins) {
    UNROLL for (int i = kCount - 1; i > 0; --i) weights_[i] = weights_[i - 1];
    weights_[0] = hn::Set(Tag<T>(), weight);
    UNROLL for (int v = 0; v < kVectors; ++v) {
      const Vector<T> samples = load<T>(source.at(step, v));
      UNROLL for (int i = 0; i < kCount; ++i) {
        if (i == last && last_begins) {
          sums_[i][v] = weights_[i] * samples;
        } else if (i >= first && i <= last) {
          sums_[i][v] = fused(weights_[i], samples, sums_[i][v]);
        }
      }
    }
  }

  Vector<T> weights_[kCount];
  Vector<T> sums_[kCount][kVectors];
};

template <class T>
struct AlongRow {
  const std::byte* row;
  std::int64_t pixel_bytes;

  HWY_INLINE const std::byte* at(std::int64_t step, int vector) const {
    return row + step * pixel_bytes + vector * kVectorBytes<T>;
  }
};

template <class T>
void along(const std::byte* row, std::int64_t channels, const Taps& taps, std::byte* out,
           std::int64_t bytes, Workspace& work) {
  constexpr int kVectors = std::min<std::int64_t>(8, kChunk / kVectorBytes<T>);
  for (std::int64_t at = 0; at < bytes; at += kVectors * kVectorBytes<T>) {
    work.lookahead.advance();
    Sums<T, 1, kVectors> sums(AlongRow<T>{row + at, channels * std::int64_t{sizeof(T)}},
                              weights_of<T>(taps));
    store_all<T>(sums[0], out + at, false);
  }
}

#if HWY_TARGET == HWY_SCALAR
constexpr auto along_floats = along<float>;
#else
/// Transposes the 4x4 floats that four vectors hold in each block of 16 bytes.
HWY_INLINE void transpose(Vector<float> (&v)[4]) {
  constexpr Tag<float> d;
  UNROLL for (int round = 0; round < 2; ++round) {
    const Vector<float> in[] = {v[0], v[1], v[2], v[3]};
    UNROLL for (int i = 0; i < 2; ++i) {
      v[2 * i] = hn::InterleaveLower(d, in[i], in[i + 2]);
      v[2 * i + 1] = hn::InterleaveUpper(d, in[i], in[i + 2]);
    }
  }
}

/// A row taken apart so that neighbours lie in different vectors. Block `b` of phase `p` holds
/// sample `4 * b + p` of each quarter of the row.
struct Phases {
  const std::byte* first;
  std::uint64_t pitch;

  HWY_INLINE const std::byte* at(std::uint64_t step, int vector) const {
    return first + step % 4 * pitch + step / 4 * 16 + vector * kVectorBytes<float>;
  }
};

template <int kVectors>
HWY_INLINE void along_phases(Phases phases, std::span<const float> weights, std::byte* out,
                             std::int64_t quarter) {
  Sums<float, 4, kVectors> sums(phases, weights);
  UNROLL for (int v = 0; v < kVectors; ++v) {
    Vector<float> parts[] = {sums[0][v], sums[1][v], sums[2][v], sums[3][v]};
    transpose(parts);
    UNROLL for (int i = 0; i < 4; ++i) {
      store<float>(parts[i], out + i * quarter + v * kVectorBytes<float>);
    }
  }
}

/// Straight along a row, every tap is a load that straddles cache lines and takes as long as three
/// multiply-adds. Between phases, four outputs share it.
void along_floats(const std::byte* row, std::int64_t channels, const Taps& taps, std::byte* out,
                  std::int64_t bytes, Workspace& work) {
  constexpr std::int64_t kBytes = kVectorBytes<float>;
  if (channels > 1 || taps.count < 7) return along<float>(row, channels, taps, out, bytes, work);
  const auto weights = weights_of<float>(taps);
  std::byte* const phases = work.memory;
  const std::int64_t quarter = bytes / 4;
  const std::int64_t pitch = round_up(quarter + (taps.count - 1) * 4, kBytes);
  for (std::int64_t at = 0; at < pitch; at += kBytes) {
    Vector<float> parts[4];
    UNROLL for (int i = 0; i < 4; ++i) parts[i] = load<float>(row + i * quarter + at);
    transpose(parts);
    UNROLL for (int i = 0; i < 4; ++i) store<float>(parts[i], phases + i * pitch + at);
  }
  const auto from = [&](std::int64_t at) {
    work.lookahead.advance();
    return Phases{phases + at, static_cast<std::uint64_t>(pitch)};
  };
  std::int64_t at = 0;
  for (; at + kWidth * kBytes <= quarter; at += kWidth * kBytes) {
    along_phases<kWidth>(from(at), weights, out + at, quarter);
  }
  for (; kWidth > 2 && at + 2 * kBytes <= quarter; at += 2 * kBytes) {
    along_phases<2>(from(at), weights, out + at, quarter);
  }
  if (at < quarter) along_phases<1>(from(at), weights, out + at, quarter);
}
#endif

template <class T>
struct AcrossRows {
  const std::byte* const* rows;
  std::int64_t offset;

  HWY_INLINE const std::byte* at(std::int64_t step, int vector) const {
    return rows[step] + offset + vector * kVectorBytes<T>;
  }
};

template <class T, int kCount>
HWY_INLINE void across_piece(AcrossRows<T> source, std::span<const T> weights, std::byte* to,
                             const Rows& out) {
  Sums<T, kCount, kWidth> sums(source, weights);
  UNROLL for (int i = 0; i < kCount; ++i) store_all<T>(sums[i], to + i * out.pitch, out.streamed);
}

template <class T>
void across(const std::byte* const* rows, std::int64_t offset, const Taps& taps, const Rows& target,
            Workspace& work) {
  const Rows out = target;  // A copy, which the stores below cannot change.
  const auto weights = weights_of<T>(taps);
  constexpr std::int64_t kPiece = kWidth * kVectorBytes<T>;
  const std::int64_t grouped = taps.count < kOutputs ? 0 : out.count / kOutputs * kOutputs;
  // A narrow column of all the rows stays in the first cache while the window slides down it.
  for (std::int64_t next = 0; next < out.bytes; next += kPiece) {
    const std::int64_t at = piece_start(next, kPiece, out);
    std::int64_t i = 0;
    for (; i < grouped; i += kOutputs) {
      work.lookahead.advance();
      across_piece<T, kOutputs>({rows + i, offset + at}, weights, out.data + i * out.pitch + at,
                                out);
    }
    for (; i < out.count; ++i) {
      across_piece<T, 1>({rows + i, offset + at}, weights, out.data + i * out.pitch + at, out);
    }
  }
}

LineKernels correlation(PixelType type) {
  if (type == PixelType::float32) return {along_floats, across<float>};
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
