// A row is taken a run of equal keys at a time. Each store may pass the end of its part, which the
// next one writes over.
#include <bit>

#include "backends/cpu/simd/nearest.hpp"
#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/gap.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/bits.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

using Answer = pattern::Gap::Answer;

template <class T>
HWY_INLINE void write_ramp(T* to, std::int64_t count, Vector<T> values, std::int64_t slope) {
  std::int64_t done = 0;
  do {
    hn::StoreU(values, Tag<T>(), to + done);
    values = hn::Add(values, hn::Set(Tag<T>(), static_cast<T>(slope * kLanes<T>)));
    done += kLanes<T>;
  } while (done < count);
}

template <class Key, class T>
void answer_row(const pattern::Gap& gap, const std::byte* row, std::int64_t length,
                std::byte* results) {
  const auto* keys = reinterpret_cast<const Key*>(row);
  auto* out = reinterpret_cast<T*>(results);
  const Answer answer = gap.answer;
  const std::int64_t reach = gap.reach;
  const auto all = [](auto value) { return hn::Set(Tag<T>(), static_cast<T>(value)); };
  const Vector<T> lanes = hn::Iota(Tag<T>(), 0);

  const auto answer_run = [&](std::int64_t first, std::int64_t end) __attribute__((always_inline)) {
    const std::int64_t count = end - first;
    const bool gives_key = answer == Answer::nonzero;
    if (answer != Answer::to_other && keys[first] != 0)
      return write_ramp(out + first, count, all(gives_key ? keys[first] : 0), 0);
    // How many samples go to the run before, and to the one after.
    const std::int64_t head =
        first == 0 ? 0 : std::min(reach, end == length ? count : (count + 1) / 2);
    const std::int64_t tail = end == length ? 0 : std::min(reach, count - head);
    const std::int64_t slope = gives_key ? 0 : 1;
    write_ramp(out + first, head, gives_key ? all(keys[first - 1]) : lanes + all(1), slope);
    if (head + tail < count)
      write_ramp(out + first + head, count - head - tail, all(gives_key ? 0 : reach + 1), 0);
    write_ramp(out + end - tail, tail, gives_key ? all(keys[end]) : all(tail) - lanes, -slope);
  };

  const auto differs = [](const Key* at) {
    return hn::Ne(hn::LoadU(Tag<Key>(), at), hn::LoadU(Tag<Key>(), at - 1));
  };
  std::int64_t first = 0;
  for (std::int64_t x = 1; x <= length; x += 64) {
    std::uint64_t ends = bits_where(keys + x, differs);
    if (length - x < 64) {
      const std::uint64_t last = std::uint64_t{1} << (length - x);
      ends = (ends & (last - 1)) | last;
    }
    for (; ends != 0; ends &= ends - 1) {
      const std::int64_t end = x + std::countr_zero(ends);
      answer_run(first, end);
      first = end;
    }
  }
}

GapKernel gap_kernel(PixelType keys, PixelType results) {
  return with_unsigned(keys, [&]<class Key>(Key /*zero*/) {
    return with_unsigned(results, []<class T>(T /*zero*/) { return &answer_row<Key, T>; });
  });
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(gap_kernel);

GapKernel find_gap(PixelType keys, PixelType results) {
  return HWY_DYNAMIC_DISPATCH(gap_kernel)(keys, results);
}

}  // namespace voxmill::cpu
#endif
