#include "backends/cpu/simd/thinning.hpp"

#include <bit>

#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/thinning.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/bits.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

using pattern::Thinning;
using std::int64_t;
using std::uint64_t;
using std::uint8_t;

// Highway's vectors lack the operators that the shared rules are written with.
constexpr int64_t kRows = kLanes<uint64_t>;
using Bits [[gnu::vector_size(8 * kRows)]] = uint64_t;

#define INLINE HWY_INLINE
#include "backends/thinning.inc"
#undef INLINE

#define ALWAYS_INLINE __attribute__((always_inline))

HWY_INLINE Bits rows_at(const uint64_t* from) {
  Bits bits;
  std::memcpy(&bits, from, sizeof bits);
  return bits;
}

HWY_INLINE void put(Bits bits, uint64_t* to) { std::memcpy(to, &bits, sizeof bits); }

HWY_INLINE bool has_any(Bits bits) {
  const Tag<uint64_t> tag;
  const auto* const words = reinterpret_cast<const uint64_t*>(&bits);
  return !hn::AllTrue(tag, hn::Eq(hn::LoadU(tag, words), hn::Zero(tag)));
}

template <class T>
HWY_INLINE uint64_t with_any_of(T mask, const T* values) {
  const Tag<T> tag;
  return ~bits_where(values, [&](const T* at) {
    return hn::Eq(hn::And(hn::LoadU(tag, at), hn::Set(tag, mask)), hn::Zero(tag));
  });
}

void pack(const Cells& cells, int64_t cell, int64_t y, const std::byte* values, int64_t width) {
  constexpr std::uint32_t kMember = 1 << Thinning::kCentre;
  constexpr int64_t kStrangerWords = Thinning::kNeighbours * kCellRows;
  const auto* const bools = reinterpret_cast<const uint8_t*>(values);
  const auto* const codes = reinterpret_cast<const std::uint32_t*>(values);
  for (int64_t x = 0; x < width; x += 64, cell += cells.column) {
    uint64_t members = cells.strangers != nullptr ? with_any_of(kMember, codes + x)
                                                  : with_any_of(uint8_t{255}, bools + x);
    if (width - x < 64) members &= (uint64_t{1} << (width - x)) - 1;
    cells.members[cell * kCellRows + y] = members;
    cells.has_members[cell] |= members != 0 ? 1 : 0;
    if (cells.strangers == nullptr || (members & with_any_of(~kMember, codes + x)) == 0) continue;
    uint64_t* const strangers = cells.strangers + cell * kStrangerWords;
    if (std::exchange(cells.meets_strangers[cell], 1) == 0)
      std::fill_n(strangers, kStrangerWords, 0);
    for (int k = 0; k < Thinning::kNeighbours; ++k)
      strangers[k * kCellRows + y] = with_any_of(1U << k & ~kMember, codes + x);
  }
}

void paint(const Cells& cells, int64_t cell, int64_t y, int64_t words, std::byte* to) {
  const Tag<uint8_t> tag;
  for (int64_t w = 0; w < words; ++w, cell += cells.column, to += 64) {
    const uint64_t members = cells.members[cell * kCellRows + y];
    UNROLL for (int i = 0; i < 64; i += kLanes<uint8_t>) {
      const uint64_t part = members >> i;
      const auto mask = hn::LoadMaskBits(tag, reinterpret_cast<const uint8_t*>(&part));
      store<uint8_t>(hn::IfThenElseZero(mask, hn::Set(tag, 1)), to + i);
    }
  }
}

void remember(const Cells& cells, uint8_t cycle, int64_t first, int64_t count) {
  const Tag<uint8_t> tag;
  for (int64_t at = first; at < first + count; at += 64) {
    uint64_t changed = bits_where(cells.changed_in + at, [&](const uint8_t* stamps) {
      return hn::Eq(hn::LoadU(tag, stamps), hn::Set(tag, cycle - 1));
    });
    for (; changed != 0; changed &= changed - 1) {
      const int64_t word = (at + std::countr_zero(changed)) * kCellRows;
      std::memcpy(cells.earlier + word, cells.members + word, 8 * kCellRows);
    }
  }
}

// The cells with members, around which something changed in this cycle or the one before.
int64_t list_due(const Cells& cells, uint8_t cycle, int64_t first, int64_t count,
                 std::uint16_t* due) {
  const Tag<uint8_t> tag;
  const int reach = cells.is_flat ? 0 : 1;
  int64_t listed = 0;
  for (int64_t at = 0; at < count; at += 64) {
    uint64_t bits = with_any_of(uint8_t{1}, cells.has_members + first + at);
    if (bits == 0) continue;
    bits &= bits_where(cells.changed_in + first + at, [&](const uint8_t* own) {
      auto age = hn::Set(tag, 255);
      for (int z = -reach; z <= reach; ++z) {
        const uint8_t* const stamps = own + z * cells.plane;
        UNROLL for (int k = 0; k < 9; ++k) {
          const auto stamp = hn::LoadU(tag, stamps + (k / 3 - 1) * cells.column + k % 3 - 1);
          age = hn::Min(age, hn::Sub(hn::Set(tag, cycle), stamp));
        }
      }
      return hn::Eq(hn::ShiftRight<1>(age), hn::Zero(tag));
    });
    for (; bits != 0; bits &= bits - 1) due[listed++] = at + std::countr_zero(bits);
  }
  return listed;
}

// Looks at the cells of a list, and leaves in it those that matter. There are no branches on the
// members, which would be taken at random.
template <bool kIsFlat>
struct Finder {
  // The compiler drops the neighbours that a caller has no need of.
  HWY_INLINE void gather(const uint64_t* layer, int64_t cell, int64_t y, Bits* near) const {
    const int64_t column = cells.column * kCellRows;
    UNROLL for (int k = 0; k < 9; ++k) {
      near[3 * k] = near[3 * k + 1] = near[3 * k + 2] = Bits{};
      if (kIsFlat && k / 3 != 1) continue;
      const uint64_t* const rows =
          layer + (cell + (k / 3 - 1) * cells.plane) * kCellRows + y + k % 3 - 1;
      near[3 * k + 1] = rows_at(rows);
      near[3 * k] = rows_at(rows) << 1 | rows_at(rows - column) >> 63;
      near[3 * k + 2] = rows_at(rows) >> 1 | rows_at(rows + column) << 63;
    }
    if (cells.meets_strangers[cell] == 0) [[likely]]
      return;
    const uint64_t* const strangers = cells.strangers + cell * Thinning::kNeighbours * kCellRows;
    UNROLL for (int k = 0; k < Thinning::kNeighbours; ++k) {
      near[k] &= ~rows_at(strangers + k * kCellRows + y);
    }
  }

  // Keeps the cells in which `choose(near, cell, y)` finds a sample, and the rest of each in
  // `left`.
  HWY_INLINE void keep(const auto& choose) {
    int64_t kept = 0;
    for (int64_t k = 0; k < count; ++k) {
      const int64_t cell = first + list[k];
      Bits any{};
      for (int64_t y = 0; y < kCellRows; y += kRows) {
        Bits near[Thinning::kNeighbours];
        gather(cells.members, cell, y, near);
        const Bits chosen = choose(near, cell, y);
        put(near[13] & ~chosen, left + kept * kCellRows + y);
        any |= chosen;
      }
      list[kept] = list[k];
      kept += has_any(any) ? 1 : 0;
    }
    count = kept;
  }

  template <int kSide>
  HWY_NOINLINE int64_t peel() const {
    Finder own = *this;
    const uint64_t* const layer =
        looks_back(kSide - (kIsFlat ? 2 : 0)) ? cells.earlier : cells.members;
    const auto exposed = [&](const Bits* near, int64_t cell, int64_t y) ALWAYS_INLINE {
      Bits earlier[Thinning::kNeighbours];
      own.gather(layer, cell, y, earlier);
      return near[13] & ~earlier[13 + towards(kSide)];
    };
    own.keep(exposed);
    own.keep([&](const Bits* near, int64_t cell, int64_t y)
                 ALWAYS_INLINE { return peels(near, kSide) & exposed(near, cell, y); });
    return own.count;
  }

  HWY_NOINLINE int64_t finish(int parities) const {
    Finder own = *this;
    if (!kIsFlat) {
      const auto is_skipped = [&](int64_t at) {
        return (first + at) / cells.plane % cells.depth % 2 != parities >> 2;
      };
      own.count = std::remove_if(list, list + count, is_skipped) - list;
    }
    std::array<uint64_t, kCellRows> field{};
    for (int y = parities >> 1 & 1; y < kCellRows; y += 2)
      field[y] = uint64_t{0x5555555555555555} << (parities & 1);
    own.keep([&](const Bits* near, int64_t /*cell*/, int64_t y)
                 ALWAYS_INLINE { return finishes(near) & rows_at(&field[y]); });
    return own.count;
  }

  int64_t take(const ThinningStep& step) const {
    if (step.stage == Thinning::kFinish) return finish(parities_of(step.number) ^ step.parities);
    const int side = step.number + (kIsFlat ? 2 : 0);
    if constexpr (!kIsFlat) {
      if (side < 2) return side == 0 ? peel<0>() : peel<1>();
    }
    if (side < 4) return side == 2 ? peel<2>() : peel<3>();
    return side == 4 ? peel<4>() : peel<5>();
  }

  Cells cells;
  int64_t first;
  std::uint16_t* list;
  int64_t count;
  uint64_t* left;
};

int64_t find(const Cells& cells, const ThinningStep& step, int64_t first, int64_t count,
             std::uint16_t* found, uint64_t* left) {
  if (step.stage == Thinning::kPeel && step.number == 0) remember(cells, step.cycle, first, count);
  const int64_t due = list_due(cells, step.cycle, first, count, found);
  return cells.is_flat ? Finder<true>{cells, first, found, due, left}.take(step)
                       : Finder<false>{cells, first, found, due, left}.take(step);
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(pack);
HWY_EXPORT(paint);
HWY_EXPORT(find);

void pack_cells(const Cells& cells, std::int64_t cell, std::int64_t y, const std::byte* values,
                std::int64_t width) {
  HWY_DYNAMIC_DISPATCH(pack)(cells, cell, y, values, width);
}

void paint_cells(const Cells& cells, std::int64_t cell, std::int64_t y, std::int64_t words,
                 std::byte* to) {
  HWY_DYNAMIC_DISPATCH(paint)(cells, cell, y, words, to);
}

std::int64_t find_spare(const Cells& cells, const ThinningStep& step, std::int64_t first,
                        std::int64_t count, std::uint16_t* found, std::uint64_t* left) {
  return HWY_DYNAMIC_DISPATCH(find)(cells, step, first, count, found, left);
}

}  // namespace voxmill::cpu
#endif
