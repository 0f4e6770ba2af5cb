#include "io/sequence.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "core/copy.hpp"
#include "core/job.hpp"
#include "core/raw.hpp"
#include "runtime/budget.hpp"

namespace voxmill::io {
namespace {

template <class Word>
void recode_as(const std::byte* from, std::span<std::byte> to, std::uint64_t flips, bool swaps) {
  // Pairs of bytes are swapped by shifts and then put in reverse, which needs no byte shuffle.
  using Pairs = std::uint16_t __attribute__((vector_size(16)));
  constexpr int kLast = (sizeof(Word) - 1) / 2;
  std::array<Word, sizeof(Pairs) / sizeof(Word)> masks{};
  masks.fill(static_cast<Word>(flips));
  const auto mask = std::bit_cast<Pairs>(masks);
  const auto recode_part = [&](std::size_t start, std::size_t count) {
    Pairs pairs{};
    std::memcpy(&pairs, from + start, count);
    pairs ^= mask;
    if (swaps && sizeof(Word) > 1) {
      pairs = pairs << 8 | pairs >> 8;
      pairs = __builtin_shufflevector(pairs, pairs, 0 ^ kLast, 1 ^ kLast, 2 ^ kLast, 3 ^ kLast,
                                      4 ^ kLast, 5 ^ kLast, 6 ^ kLast, 7 ^ kLast);
    }
    std::memcpy(to.data() + start, &pairs, count);
  };
  std::size_t done = 0;
  for (; done + sizeof(Pairs) <= to.size(); done += sizeof(Pairs)) recode_part(done, sizeof(Pairs));
  if (done < to.size()) recode_part(done, to.size() - done);
}

/// Inverts the bits `flips` of each sample, and then reverses its bytes if it `swaps`.
void recode(const std::byte* from, std::span<std::byte> to, PixelType type, std::uint64_t flips,
            bool swaps) {
  constexpr std::int64_t kPart = 1 << 19;
  const int size = size_of(type);
  const auto run = size == 1   ? recode_as<std::uint8_t>
                   : size == 2 ? recode_as<std::uint16_t>
                   : size == 4 ? recode_as<std::uint32_t>
                               : recode_as<std::uint64_t>;
  if (std::ssize(to) <= kPart) return run(from, to, flips, swaps);
  in_parallel(divide_up(std::ssize(to), kPart), [&](std::int64_t k) {
    const std::int64_t count = std::min(kPart, std::ssize(to) - k * kPart);
    run(from + k * kPart, to.subspan(k * kPart, count), flips, swaps);
  });
}

}  // namespace

std::int64_t window_samples(PixelType type) {
  return std::min<std::int64_t>(runtime::file_buffer_bytes() / 4, 8 << 20) / size_of(type);
}

void each_run(const Buffer& pixels,
              const std::function<void(std::span<const std::byte>)>& function) {
  if (pixels.is_dense()) return function(bytes_of(pixels));
  const Grid parts({{}, pixels.shape}, leading_part(pixels.shape, window_samples(pixels.type)));
  for (std::int64_t k = 0; k < parts.count(); ++k) {
    function(bytes_of(make_dense(pixels.crop(parts[k]))));
  }
}

void encode_samples(std::span<const std::byte> samples, std::span<std::byte> coded, PixelType type,
                    Coding coding) {
  const std::uint64_t top = std::uint64_t{coding.flips_top_bit} << (8 * size_of(type) - 1);
  recode(samples.data(), coded, type, top, coding.is_swapped);
}

void decode_samples(std::span<std::byte> bytes, PixelType type, Coding coding) {
  if (!coding.changes(type)) return;
  const int top_bit = coding.is_swapped ? 7 : 8 * size_of(type) - 1;
  recode(bytes.data(), bytes, type, std::uint64_t{coding.flips_top_bit} << top_bit,
         coding.is_swapped);
}

void swap_bytes(std::span<std::byte> bytes, PixelType type) {
  decode_samples(bytes, type, {.is_swapped = true});
}

StoreFiller::StoreFiller(runtime::Store& store, PixelType type, const Shape& shape,
                         const Options& options)
    : store_(store),
      coding_{options.is_swapped, options.flips_top_bit},
      in_place_(store.memory()),
      parts_({options.start, shape},
             in_place_ ? shape
                       : leading_part(shape, std::max(window_samples(type), options.least_window))),
      pixels_(in_place_ ? in_place_->crop(relative(parts_.box(), store.box().start))
                        : allocate_host(type, parts_[0].shape)),
      left_(checked_bytes(type, shape)) {
  open_window();
}

void StoreFiller::advance(std::int64_t count) {
  stop_if_cancelled();
  filled_ += count;
  left_ -= count;
  if (count == 0 || !room().empty()) return;
  decode_samples(window_, pixels_.type, coding_);
  if (!in_place_) store_.write(parts_[opened_ - 1], pixels_);
  if (left_ > 0) open_window();
}

void StoreFiller::append(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const std::size_t count = std::min(bytes.size(), room().size());
    std::memcpy(room().data(), bytes.data(), count);
    advance(count);
    bytes = bytes.subspan(count);
  }
}

std::int64_t StoreFiller::spare_bytes() const {
  // The same share as `file_buffer_bytes`, without its cap, which would leave many cores idle.
  return in_place_ ? runtime::budget_at({}) / 16 : runtime::file_buffer_bytes() - pixels_.bytes();
}

void StoreFiller::open_window() {
  pixels_.shape = parts_[opened_++].shape;
  window_ = bytes_of(pixels_);
  filled_ = 0;
}

}  // namespace voxmill::io
