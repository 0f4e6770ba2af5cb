// Running maxima, at a cost that does not grow with the window.
#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/maximum.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/largest.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

/// Van Herk's and Gil and Werman's method. Up to `taps` successive windows share a row. Each is the
/// maximum of a run that grows backwards from that row and of one that grows forwards from it.
template <class T, class RowAt>
HWY_INLINE void van_herk(const RowAt& row_at, std::int64_t taps, const Rows& out, std::byte* work) {
  constexpr std::int64_t kPiece = Largest<T>::kBytes;
  for (std::int64_t next = 0; next < out.bytes; next += kPiece) {
    const std::int64_t at = piece_start(next, kPiece, out);
    for (std::int64_t first = 0; first < out.count; first += taps) {
      const std::int64_t count = std::min(taps, out.count - first);
      const std::int64_t shared = first + taps - 1;
      Largest<T> backwards(row_at(shared) + at);
      for (std::int64_t i = taps - 1; i >= 0; --i) {
        backwards.take(row_at(first + i) + at);
        if (i < count) store_all<T>(backwards.vectors, work + i * kPiece, false);
      }
      Largest<T> forwards(row_at(shared) + at);
      for (std::int64_t i = 0; i < count; ++i) {
        forwards.take(row_at(shared + i) + at);
        Largest<T> both = forwards;
        both.take(work + i * kPiece);
        store_all<T>(both.vectors, out.data + (first + i) * out.pitch + at, out.streamed);
      }
    }
  }
}

template <class T>
void across(const std::byte* const* rows, std::int64_t offset, const Taps& taps, const Rows& out,
            Workspace& work) {
  if (taps.count > 5) {
    return van_herk<T>([=](std::int64_t i) { return rows[i] + offset; }, taps.count, out,
                       work.memory);
  }
  // So few taps do not repay van Herk's stores.
  const Rows own = out;
  const std::int64_t count = taps.count;
  for (std::int64_t row = 0; row < own.count; ++row) {
    for (std::int64_t next = 0; next < own.bytes; next += Largest<T>::kBytes) {
      const std::int64_t at = piece_start(next, Largest<T>::kBytes, own);
      Largest<T> largest(rows[row] + offset + at);
      for (std::int64_t k = 1; k < count; ++k) largest.take(rows[row + k] + offset + at);
      store_all<T>(largest.vectors, own.data + row * own.pitch + at, own.streamed);
    }
  }
}

/// From maxima over `span` bytes to maxima over `wider`, which is at most five times as many.
template <class T>
void widen(const std::byte* from, std::int64_t span, std::int64_t wider, std::byte* to,
           std::int64_t bytes) {
  const std::int64_t last = wider - span;
  for (std::int64_t at = 0; at < bytes; at += Largest<T>::kBytes) {
    Largest<T> largest(from + at);
    if (span < last) largest.take(from + at + span);
    if (2 * span < last) largest.take(from + at + 2 * span);
    if (3 * span < last) largest.take(from + at + 3 * span);
    largest.take(from + at + last);
    store_all<T>(largest.vectors, to + at, false);
  }
}

/// Van Herk's runs would go from lane to lane here. So the window grows fourfold at a time until it
/// spans a chunk; from there, stretches of that length serve as van Herk's rows.
template <class T>
void along(const std::byte* row, std::int64_t channels, const Taps& taps, std::byte* out,
           std::int64_t bytes, Workspace& work) {
  const std::int64_t pixel = channels * std::int64_t{sizeof(T)};
  const std::int64_t window = taps.count * pixel;
  // Two rows that take turns, and then van Herk's backward runs.
  const std::int64_t part = round_up(2 * (bytes + window - pixel), kChunk) + kChunk;
  std::byte* spare[] = {work.memory, work.memory + part};
  std::int64_t span = pixel;
  while (5 * span < window) {
    work.lookahead.advance();
    const std::int64_t factor = span < kChunk ? 4 : window / span;
    const std::int64_t needed = bytes + window - factor * span;
    if (span < kChunk) {
      widen<T>(row, span, factor * span, spare[0], needed);
    } else {
      van_herk<T>([=](std::int64_t i) { return row + i * span; }, factor,
                  {spare[0], span, divide_up(needed, span), span}, work.memory + 2 * part);
    }
    row = spare[0];
    std::swap(spare[0], spare[1]);
    span *= factor;
  }
  work.lookahead.advance();
  widen<T>(row, span, window, out, bytes);
}

LineKernels maximum(PixelType type) {
  return with_unsigned(type, []<class T>(T) { return LineKernels{along<T>, across<T>}; });
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(maximum);

LineKernels find_maximum(PixelType type) { return HWY_DYNAMIC_DISPATCH(maximum)(type); }

}  // namespace voxmill::cpu
#endif
