#include "backends/cpu/simd/dilation.hpp"

#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/dilation.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/largest.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

template <class T, std::size_t kCount>
HWY_INLINE void widen_by(std::span<const std::int64_t> reads, std::byte* to, std::int64_t bytes) {
  std::array<const std::byte*, kCount> from;
  UNROLL for (std::size_t k = 0; k < kCount; ++k) from[k] = to + reads[k];
  for (std::int64_t at = 0; at < bytes; at += kVectorBytes<T>) {
    Vector<T> most = load<T>(from[0] + at);
    UNROLL for (std::size_t k = 1; k < kCount; ++k) most = hn::Max(most, load<T>(from[k] + at));
    store<T>(most, to + at);
  }
}

template <class T>
void widen(std::span<const std::int64_t> reads, std::byte* to, std::int64_t bytes) {
  if (reads.size() == 2) return widen_by<T, 2>(reads, to, bytes);
  if (reads.size() == 3) return widen_by<T, 3>(reads, to, bytes);
  widen_by<T, 4>(reads, to, bytes);
}

template <class T>
void merge(std::span<const Merge> merges, const std::byte* table,
           std::span<std::byte* const> planes, std::int64_t offset, const Rows& given,
           Lookahead& lookahead) {
  constexpr std::int64_t kPiece = Largest<T>::kBytes;
  const Rows out = given;
  const std::int64_t last = std::ssize(planes) - 1;
  for (std::int64_t next = 0; next < out.bytes; next += kPiece) {
    // A piece that overlaps the one before repeats its work, which changes no maximum.
    const std::int64_t at = piece_start(next, kPiece, out);
    if (next % kChunk == 0) lookahead.advance();
    Largest<T> most;
    for (const Merge& one : merges) {
      if (!one.continues) most = Largest<T>();
      for (const std::int64_t read : one.reads) most.take(table + at + read);
      for (const std::int64_t depth : one.depths) {
        std::byte* const running = planes[depth] + offset + at;
        Largest<T> both = most;
        if (depth > 0) both.take(running);
        store_all<T>(both.vectors, depth < last ? running : out.data + at,
                     depth == last && out.streamed);
      }
    }
  }
}

DilationKernels dilation(PixelType type) {
  return with_unsigned(type, []<class T>(T) { return DilationKernels{widen<T>, merge<T>}; });
}

template <class T>
void raise(std::span<const RaisedRead> reads, const std::byte* centre, const Rows& out) {
  constexpr int kWidth = 4;
  constexpr bool kIsFloat = std::is_floating_point_v<T>;
  const Tag<T> tag;
  for (std::int64_t next = 0; next < out.bytes; next += kWidth * kVectorBytes<T>) {
    const std::int64_t at = piece_start(next, kWidth * kVectorBytes<T>, out);
    Vector<T> most[kWidth];
    UNROLL for (int i = 0; i < kWidth; ++i) {
      most[i] = hn::Set(tag, kIsFloat ? -std::numeric_limits<T>::infinity() : T{});
    }
    for (const RaisedRead& read : reads) {
      T height;
      std::memcpy(&height, &read.height, sizeof height);
      UNROLL for (int i = 0; i < kWidth; ++i) {
        const Vector<T> sum =
            hn::Add(load<T>(centre + read.place + at + i * kVectorBytes<T>), hn::Set(tag, height));
        if constexpr (kIsFloat) {
          most[i] = hn::IfThenElse(hn::Or(hn::Gt(sum, most[i]), hn::IsNaN(sum)), sum, most[i]);
        } else {
          most[i] = hn::Max(most[i], sum);
        }
      }
    }
    store_all<T>(most, out.data + at, out.streamed);
  }
}

EnvelopeKernel envelope(PixelType type) {
  if (type == PixelType::float32) return raise<float>;
  return type == PixelType::float64 ? raise<double> : raise<std::uint64_t>;
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(dilation);
HWY_EXPORT(envelope);

DilationKernels find_dilation(PixelType type) { return HWY_DYNAMIC_DISPATCH(dilation)(type); }
EnvelopeKernel find_envelope(PixelType type) { return HWY_DYNAMIC_DISPATCH(envelope)(type); }

}  // namespace voxmill::cpu
#endif
