#include "io/fits/tile_codecs.hpp"

#include <algorithm>
#include <bit>
#include <memory>
#include <random>
#include <vector>

#include "core/raw.hpp"
#include "io/codecs.hpp"
#include "io/fits/layout.hpp"
#include "io/format.hpp"
#include "io/sequence.hpp"

namespace voxmill::io::fits {

Buffer decode_plain(const Buffer& code, std::int64_t count, bool are_floats, bool is_shuffled) {
  const std::int64_t size = code.bytes() / count;
  if (code.bytes() % count != 0 || size > 8 || size < (are_floats ? 4 : 1) ||
      !std::has_single_bit(static_cast<unsigned>(size))) {
    return {};
  }
  Buffer samples = allocate_host(stored_type(static_cast<int>(size) * (are_floats ? -8 : 8)),
                                 {1, 1, 1, count, 1});
  const std::byte* from = code.address();
  std::byte* const to = samples.address();
  if (!is_shuffled) {
    // To swap bytes is its own inverse.
    encode_samples(bytes_of(code), bytes_of(samples), samples.type, {.is_swapped = true});
    return samples;
  }
  for (std::int64_t plane = size - 1; plane >= 0; --plane) {
    for (std::int64_t k = 0; k < count; ++k) to[k * size + plane] = *from++;
  }
  return samples;
}

Buffer decode_gzip(const Buffer& code, std::int64_t count, bool are_floats, bool is_shuffled) {
  Buffer plain = allocate_bytes(std::min(8 * count, kMostExpansion * code.bytes()));
  plain.shape[kX] = unpack_deflate(bytes_of(code), bytes_of(plain));
  if (plain.shape[kX] < 0) return {};
  return decode_plain(plain, count, are_floats, is_shuffled);
}

Buffer decode_plio(const Buffer& code, std::int64_t count) {
  enum : std::uint8_t { kZeros, kSet, kRaise, kLower, kRun, kZerosThenOne, kRaiseOne, kLowerOne };
  const std::int64_t words = code.bytes() / 2;
  const auto word = [bytes = code.data<std::uint8_t>(), words](std::int64_t k) -> int {
    return k < words ? static_cast<std::int16_t>(bytes[2 * k] << 8 | bytes[2 * k + 1]) : -1;
  };
  const bool has_short_header = word(2) > 0;
  const std::int64_t end = has_short_header ? word(2) : word(4) * 32768 + word(3);
  std::int64_t at = has_short_header ? 3 : word(1);
  if (at < 3 || end < at || end > words) return {};

  Buffer samples = allocate_host(PixelType::int32, {1, 1, 1, count, 1});
  auto* const to = samples.data<std::uint32_t>();
  std::int64_t done = 0;
  const auto put = [&](std::int64_t length, std::uint32_t value) {
    length = std::min(length, count - done);
    std::fill_n(to + done, length, value);
    done += length;
  };
  for (std::uint32_t value = 1; at < end; ++at) {
    const int kind = word(at) >> 12;
    const int number = word(at) & 4095;
    if (kind < 0) return {};
    if (kind == kSet) value = word(++at) * 4096 + number;
    if (kind == kRaise || kind == kRaiseOne) value += number;
    if (kind == kLower || kind == kLowerOne) value -= number;
    if (kind == kZeros || kind == kRun) put(number, kind == kRun ? value : 0);
    if (kind == kZerosThenOne) put(std::max(number - 1, 0), 0);
    if (kind >= kZerosThenOne) put(1, value);
  }
  put(count, 0);
  return samples;
}

void subtract_dither(double* values, std::int64_t count, std::int64_t first) {
  constexpr std::int64_t kLength = 10'000;
  static const std::vector<float> noise = [] {
    std::vector<float> numbers(kLength);
    std::minstd_rand0 generator;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the standard's seed.
    for (float& number : numbers) {
      number = static_cast<float>(static_cast<double>(generator()) / std::minstd_rand0::modulus);
    }
    return numbers;
  }();
  std::int64_t next = kLength;
  for (std::int64_t k = 0; k < count; ++k) {
    if (next == kLength) next = static_cast<std::int64_t>(noise[first++ % kLength] * 500);
    values[k] = values[k] - noise[next++] + 0.5;
  }
}

}  // namespace voxmill::io::fits
