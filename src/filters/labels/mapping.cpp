#include "filters/labels/mapping.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/grid.hpp"
#include "filters/labels/keys.hpp"
#include "graph/header.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/graph/build.hpp"
#include "voxmill/graph/operators/lookup.hpp"

namespace voxmill {
namespace {

using pattern::Lookup;

constexpr std::size_t kMostLabels = std::size_t{1} << 28;

using Lists = std::span<const std::span<Replacement>>;

// The empty key is zero, so the samples are XORed with some bits that are not listed.
std::uint64_t unlisted_bits(Lists lists) {
  std::size_t count = 0;
  for (const auto& list : lists) count += list.size();
  std::vector<bool> is_listed(count + 1);
  for (const auto& list : lists) {
    for (const Replacement& each : list) {
      if (each.from < count) is_listed[each.from] = true;
    }
  }
  return std::find(is_listed.begin(), is_listed.end(), false) - is_listed.begin();
}

// Zeros, with a row for each frame, into which `enter` puts each of its replacements.
template <class T>
Buffer table_of(const Shape& frames, Lists lists, std::size_t length, const auto& enter) {
  Shape shape = frames;
  shape[kX] = static_cast<std::int64_t>(length);
  Buffer table = allocate_host(pixel_type_of<T>(), shape);
  std::fill_n(table.data<T>(), sample_count(shape), 0);
  auto list = lists.begin();
  each_index(frames, [&](const Index& frame) {
    const auto entry = [row = table.data<T>(frame), stride = table.strides[kX]](
                           std::size_t place) -> T& { return row[place * stride]; };
    for (const Replacement& each : *list++) enter(entry, each);
  });
  return table;
}

Buffer plain_table(PixelType type, const Shape& frames, Lists lists, std::size_t length) {
  const auto in = [&]<class T>(T /*zero*/) {
    return table_of<T>(frames, lists, length, [](const auto& entry, const Replacement& each) {
      entry(each.from) = static_cast<T>(each.to);
    });
  };
  const int size = size_of(type);
  Buffer table = size == 1   ? in(std::uint8_t{})
                 : size == 2 ? in(std::uint16_t{})
                 : size == 4 ? in(std::uint32_t{})
                             : in(std::uint64_t{});
  table.type = type;
  return table;
}

Buffer hashed_table(const Shape& frames, Lists lists, std::size_t slots, std::uint64_t unlisted) {
  return table_of<std::int64_t>(
      frames, lists, 2 * slots, [&](const auto& entry, const Replacement& each) {
        std::size_t slot = Lookup::first_slot(each.from ^ unlisted, slots);
        while (entry(2 * slot) != 0) slot = (slot + 1) & (slots - 1);
        entry(2 * slot) = static_cast<std::int64_t>(each.from ^ unlisted);
        entry(2 * slot + 1) = static_cast<std::int64_t>(each.to);
      });
}

}  // namespace

std::optional<std::uint64_t> held_bits(PixelType type, long double number) {
  const bool is_held = with_sample(type, [&]<class T>(T /*zero*/) {
    using Limits = std::numeric_limits<T>;
    const bool is_within = number >= Limits::lowest() && number <= Limits::max();
    return Limits::is_integer ? is_within && number == std::trunc(number)
                              : is_within || !std::isfinite(number);
  });
  if (!is_held) return std::nullopt;
  const std::uint64_t bits = expr::sample_bits(type, std::isnan(number) ? expr::kNan : number);
  const bool is_zero = bits == expr::sample_bits(type, -0.0L);
  return is_zero ? 0 : bits;
}

Image replaced(const Image& image, PixelType type, const Shape& frames, Lists lists) {
  ImageInfo info = image.info();
  info.type = type;
  info.labels = !is_float(type);
  info.header = renumbered(info.header);
  if (sample_count(info.shape) == 0) return graph::map(info, {}, expr::constant(type, 0));
  const auto consult = [&](Lookup::Kind kind, const expr::Value& key, const Buffer& table) {
    const ImageInfo rows{.type = table.type, .shape = table.shape, .axes = info.axes | Axes{kX}};
    return graph::operate(info, std::make_shared<Lookup>(kind, table.shape), info.shape, {image},
                          {&key, 1}, {graph::stored(rows, table)});
  };

  std::size_t longest = 1;
  std::uint64_t greatest = 0;
  for (const auto& list : lists) {
    longest = std::max(longest, list.size());
    for (const Replacement& each : list) greatest = std::max(greatest, each.from);
  }
  if (longest > kMostLabels) throw ValueError("relabel: a frame has more than 2^28 labels");
  // A table that the caches hold anyway is kept emptier, so that few keys take a second probe.
  const std::size_t slots =
      std::bit_ceil(std::max(2 * longest, std::min(4 * longest, (1 << 16) / lists.size())));
  const bool is_wide = size_of(image.dtype()) == 8;
  expr::Value key = convert(label_key(expr::input(0, image.dtype())),
                            is_wide ? PixelType::uint64 : PixelType::uint32);

  // Small values are their own places, in a table that is no larger.
  if (greatest < std::max(slots * 2, (1 << 16) / lists.size())) {
    const PixelType place = PixelType::int32;
    return consult(Lookup::Kind::entry, is_wide ? convert(key, place) : reinterpret(key, place),
                   plain_table(type, frames, lists, greatest + 1));
  }
  const std::uint64_t unlisted = unlisted_bits(lists);
  if (unlisted != 0) key = key ^ expr::parameter(key.type(), unlisted);
  return consult(Lookup::Kind::hashed, key, hashed_table(frames, lists, slots, unlisted));
}

}  // namespace voxmill
