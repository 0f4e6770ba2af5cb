// Writes that bypass the caches.
#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/streaming.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

using Word = std::uint32_t;

void copy(std::byte* to, const std::byte* from, std::int64_t bytes) {
  for (std::int64_t at = 0; at < bytes; at += kVectorBytes<Word>) {
    store<Word>(load<Word>(from + at), to + at);
  }
}

void stream(std::byte* to, const std::byte* from, std::int64_t bytes) {
  const auto misalignment =
      static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(to) % kCacheLine);
  const std::int64_t head = std::min(bytes, misalignment);
  const std::int64_t end = head + (bytes - head) / kCacheLine * kCacheLine;
  if (head > 0) std::memcpy(to, from, head);
  for (std::int64_t at = head; at < end; at += kVectorBytes<Word>) {
    hn::Stream(load<Word>(from + at), Tag<Word>(), reinterpret_cast<Word*>(to + at));
  }
  if (end < bytes) std::memcpy(to + end, from + end, bytes - end);
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(copy);
HWY_EXPORT(stream);

void padded_copy(std::byte* to, const std::byte* from, std::int64_t bytes) {
  HWY_DYNAMIC_DISPATCH(copy)(to, from, bytes);
}

void stream_copy(std::byte* to, const std::byte* from, std::int64_t bytes) {
  HWY_DYNAMIC_DISPATCH(stream)(to, from, bytes);
}

void finish_streaming() { hwy::FlushStream(); }

}  // namespace voxmill::cpu
#endif
