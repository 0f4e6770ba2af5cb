#include "io/png_filters.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <tuple>

namespace voxmill::io::png {
namespace {

using Byte = std::uint8_t;
using Bytes = Byte __attribute__((vector_size(16)));
/// Eight bytes, with room for sums.
using Lanes = std::int16_t __attribute__((vector_size(16)));
constexpr std::size_t kLanes = 8;

Lanes load(const Byte* from) {
  using Halves = std::uint64_t __attribute__((vector_size(16)));
  std::uint64_t word = 0;
  std::memcpy(&word, from, kLanes);
  const auto bytes = reinterpret_cast<Bytes>(Halves{word, 0});
  return reinterpret_cast<Lanes>(__builtin_shufflevector(bytes, Bytes{}, 0, 16, 1, 17, 2, 18, 3, 19,
                                                         4, 20, 5, 21, 6, 22, 7, 23));
}

template <std::size_t count>
void store(Lanes lanes, Byte* to) {
  const auto wide = reinterpret_cast<Bytes>(lanes);
  const Bytes bytes = __builtin_shufflevector(wide, wide, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22,
                                              24, 26, 28, 30);
  std::memcpy(to, &bytes, count);
}

/// For one number or for lanes.
template <Filter kind, class T>
T guess(T left, T above, T corner) {
  if constexpr (kind == Filter::left) return left;
  if constexpr (kind == Filter::above) return above;
  if constexpr (kind == Filter::average) return (left + above) >> 1;
  // Paeth's is the neighbour nearest to left + above - corner. This form has the shortest chain of
  // operations from `left`, on which decoding waits.
  const T pivot = corner * 3 - above - left;
  const T low = left < above ? left : above;
  const T high = left < above ? above : left;
  const T otherwise = high <= pivot ? low : corner;
  return pivot <= low ? high : otherwise;
}

template <Filter kind>
void subtract(std::size_t pixel, std::span<const Byte> row, const Byte* above, Byte* to) {
  const Byte* const own = row.data();
  std::size_t k = 0;
  for (; k < pixel; ++k) to[k] = own[k] - guess<kind, int>(0, above[k], 0);
  for (; k + kLanes <= row.size(); k += kLanes) {
    const Lanes guessed =
        guess<kind>(load(own + k - pixel), load(above + k), load(above + k - pixel));
    store<kLanes>(load(own + k) - guessed, to + k);
  }
  for (; k < row.size(); ++k) {
    to[k] = own[k] - guess<kind, int>(own[k - pixel], above[k], above[k - pixel]);
  }
}

template <Filter kind, std::size_t pixel>
void add(std::span<Byte> row, const Byte* above) {
  std::conditional_t<pixel == 1, int, Lanes> left{};
  auto corner = left;
  for (Byte* own = row.data(); own < row.data() + row.size(); own += pixel, above += pixel) {
    if constexpr (pixel == 1) {
      const int up = *above;
      *own = left = (*own + guess<kind>(left, up, corner)) & 255;
      corner = up;
    } else {
      const Lanes up = load(above);
      left = (load(own) + guess<kind>(left, up, corner)) & 255;
      store<pixel>(left, own);
      corner = up;
    }
  }
}

template <Filter kind>
void add(int pixel, std::span<Byte> row, const Byte* above) {
  constexpr std::array kBySize{add<kind, 1>, add<kind, 2>, add<kind, 3>, add<kind, 4>,
                               add<kind, 4>, add<kind, 6>, add<kind, 6>, add<kind, 8>};
  kBySize[pixel - 1](row, above);
}

}  // namespace

void filter(Filter kind, int pixel, std::span<const Byte> row, const Byte* above,
            Byte* differences) {
  constexpr std::array kByKind{subtract<Filter::left>, subtract<Filter::above>,
                               subtract<Filter::average>, subtract<Filter::paeth>};
  if (kind == Filter::none) {
    std::memcpy(differences, row.data(), row.size());
  } else {
    kByKind[static_cast<int>(kind) - 1](pixel, row, above, differences);
  }
}

void unfilter(Filter kind, int pixel, std::span<Byte> row, const Byte* above) {
  if (kind == Filter::left) add<Filter::left>(pixel, row, above);
  if (kind == Filter::average) add<Filter::average>(pixel, row, above);
  if (kind == Filter::paeth) add<Filter::paeth>(pixel, row, above);
  if (kind != Filter::above) return;
  const std::size_t whole = row.size() / kLanes * kLanes;
  add<Filter::above, kLanes>(row.first(whole), above);
  add<Filter::above, 1>(row.subspan(whole), above + whole);
}

Filter best_filter(int pixel, std::span<const Byte> row, const Byte* above) {
  constexpr std::size_t kMostTried = 1536;
  const std::size_t count = std::min(row.size(), kMostTried);
  const std::size_t first = (row.size() - count) / 2;
  Filter best = Filter::paeth;
  float most = -1;
  for (const Filter kind :
       {Filter::paeth, Filter::above, Filter::left, Filter::average, Filter::none}) {
    std::array<Byte, kMostTried> differences;
    filter(kind, pixel, row.subspan(first, count), above + first, differences.data());
    std::array<int, 256> counts{};
    for (std::size_t k = 0; k < count; ++k) ++counts[differences[k]];
    // The greater this is, the less their entropy.
    float order = 0;
    for (const int n : counts) order += n > 1 ? n * std::log2(static_cast<float>(n)) : 0;
    if (order > most) std::tie(best, most) = std::pair(kind, order);
  }
  return best;
}

}  // namespace voxmill::io::png
