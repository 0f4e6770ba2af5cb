#include "backends/cpu/simd/per_label.hpp"

#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/per_label.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/bits.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

using namespace label_rows;

/// So few members are quicker one by one.
constexpr int kFewMembers = 3;

template <class T>
using BitsOf = hwy::UnsignedFromSize<sizeof(T)>;
template <class T>
constexpr int kWidth = 8 * sizeof(T);
template <class T>
constexpr int kKind = kind_of(pixel_type_of<T>());

HWY_INLINE int lowest_of(u64 bits) { return __builtin_ctzll(bits); }
HWY_INLINE u64 first_bits(i64 count) {
  return low_bits(static_cast<int>(std::min<i64>(count, 64)));
}

/// Objects mostly go on in the next rows, and the processor does not foresee such scattered reads.
template <class T>
HWY_INLINE void prefetch_patch(const T* samples, std::ptrdiff_t ahead) {
  UNROLL for (std::size_t line = 0; line <= sizeof(T); ++line)
      __builtin_prefetch(reinterpret_cast<const std::byte*>(samples) + ahead + line * kCacheLine);
}

template <class T>
HWY_INLINE u64 equal_to(const T* samples, T value) {
  return bits_where(samples, [&](const T* at) {
    return hn::Eq(hn::LoadU(Tag<T>(), at), hn::Set(Tag<T>(), value));
  });
}

template <class T>
i64 find_patches(const std::byte* samples, i64 count, int kind, Patch* patches) {
  Patch* next = patches;
  for (i64 first = 0; first < count; first += 64) {
    const T* const labels = reinterpret_cast<const T*>(samples) + first;
    u64 rest = ~equal_to(labels, T{}) & first_bits(count - first);
    while (rest != 0) {
      const T label = labels[lowest_of(rest)];
      const u64 members = equal_to(labels, label) & rest;
      *next++ = {order_key(label, kWidth<T>, kind), members, first};
      rest ^= members;
    }
  }
  return next - patches;
}

/// Those of 64 finite floats that lie in `bin`.
template <class T>
HWY_INLINE u64 in_bin(const BitsOf<T>* samples, int bin) {
  using Signed = hwy::MakeSigned<T>;
  const Tag<Signed> tag;
  const auto limit = [](int k) {
    const int exponent = std::clamp(32 * k - kExponentOffset, 0, 2 * exponent_bias(kWidth<T>) + 1);
    return static_cast<Signed>(Signed{exponent} << fraction_bits(kWidth<T>));
  };
  const auto below = hn::Set(tag, std::max<Signed>(limit(bin), 1) - 1);
  const auto above = hn::Set(tag, limit(bin + 1));
  const auto zero = hn::Set(tag, bin == usual_bin(kWidth<T>, kFloatKind) ? 0 : -1);
  return bits_where(reinterpret_cast<const Signed*>(samples), [&](const Signed* at) {
    const auto size = hn::And(hn::LoadU(tag, at), hn::Set(tag, hwy::LimitsMax<Signed>()));
    return hn::Or(hn::And(hn::Gt(size, below), hn::Lt(size, above)), hn::Eq(size, zero));
  });
}

/// A copy of 64 samples, with `others` for those that are no members.
template <class Bits>
HWY_INLINE void keep_members(const Bits* samples, u64 members, Bits others, Bits* kept) {
  const Tag<Bits> tag;
  UNROLL for (int i = 0; i < 64; i += kLanes<Bits>) {
    const u64 part = members >> i;
    const auto mask = hn::LoadMaskBits(tag, reinterpret_cast<const std::uint8_t*>(&part));
    hn::Store(hn::IfThenElse(mask, hn::LoadU(tag, samples + i), hn::Set(tag, others)), tag,
              kept + i);
  }
}

/// The sums of one patch, which are short enough for registers.
struct Sums {
  u64 values[2]{};
  u64 squares[3]{};
};

template <class T>
HWY_INLINE Sums sum_singly(const BitsOf<T>* samples, u64 members, bool has_squares) {
  Sums sums;
  for (; members != 0; members &= members - 1) {
    const Term term = term_of(samples[lowest_of(members)], kWidth<T>, kKind<T>);
    add_term(sums.values, 2, term, kKind<T>);
    if (has_squares) add_square(sums.squares, 3, term, kWidth<T>, kKind<T>);
  }
  return sums;
}

/// Terms of up to 56 bits, in loops that the compiler vectorises.
template <class T>
HWY_INLINE Sums sum_together(const BitsOf<T>* samples, u64 members, int bin, bool has_squares) {
  alignas(64) BitsOf<T> kept[64];
  keep_members(samples, members, BitsOf<T>{}, kept);
  const double scale =
      std::bit_cast<double>(static_cast<u64>(exponent_bias(64) - unit_exponent(bin, 32)) << 52);
  const auto term = [&](int i) {
    const T value = std::bit_cast<T>(kept[i]);
    return std::is_same_v<T, float> ? static_cast<i64>(value * scale) : static_cast<i64>(value);
  };
  i64 sum = 0;
  for (int i = 0; i < 64; ++i) sum += term(i);
  Sums sums{{static_cast<u64>(sum), static_cast<u64>(sum >> 63)}};
  if (!has_squares) return sums;
  u64 lows = 0;
  u64 both = 0;
  u64 highs = 0;
  for (int i = 0; i < 64; ++i) {
    const auto size = static_cast<u64>(std::abs(term(i)));
    const u64 low = size & low_bits(28);
    const u64 high = sizeof(T) < 4 ? 0 : size >> 28 & low_bits(28);
    lows += low * low;
    both += low * high;
    highs += high * high;
  }
  const __uint128_t squares = lows + (__uint128_t{both} << 29) + (__uint128_t{highs} << 56);
  sums.squares[0] = static_cast<u64>(squares);
  sums.squares[1] = static_cast<u64>(squares >> 64);
  return sums;
}

template <class T>
HWY_INLINE void add_sums(u64* row, const Fields& fields, const BitsOf<T>* samples, u64 members,
                         int bin) {
  const bool has_squares = fields.words_of(kSquaresField) > 0;
  const Sums sums = sizeof(T) == 8 || ones_in(members) <= kFewMembers
                        ? sum_singly<T>(samples, members, has_squares)
                        : sum_together<T>(samples, members, bin, has_squares);
  add_words(row + fields.at[kSumField], fields.words_of(kSumField), sums.values[0], sums.values[1],
            0 - (sums.values[1] >> 63));
  add_words(row + fields.at[kSquaresField], fields.words_of(kSquaresField), sums.squares[0],
            sums.squares[1], sums.squares[2]);
}

template <class T>
HWY_INLINE void add_extremes(u64* to, const BitsOf<T>* samples, u64 members) {
  using Bits = BitsOf<T>;
  using Signed = hwy::MakeSigned<T>;
  // Its own inverse, and the order of signed integers is the samples'.
  const auto flipped = [](Bits bits) {
    constexpr Bits kTop = Bits{1} << (kWidth<T> - 1);
    const auto negative = static_cast<Bits>(static_cast<Signed>(bits) >> (kWidth<T> - 1));
    return static_cast<Signed>(bits ^ (kKind<T> == kUnsignedKind ? kTop
                                       : kKind<T> == kFloatKind  ? negative & (kTop - 1)
                                                                 : 0));
  };
  alignas(64) Bits kept[64];
  keep_members(samples, members, samples[lowest_of(members)], kept);
  Signed least = hwy::LimitsMax<Signed>();
  Signed most = hwy::LimitsMin<Signed>();
  for (const Bits bits : kept) {
    least = std::min(least, flipped(bits));
    most = std::max(most, flipped(bits));
  }
  for (const Signed key : {least, most})
    add_extreme(to, static_cast<Bits>(flipped(static_cast<Bits>(key))), kWidth<T>, kKind<T>);
}

template <class T>
void add_exits(const Stretch& stretch, i64 first, u64 members, u64* counts) {
  const i64 x = stretch.start[kX] + first;
  const i64 left = stretch.totals.shape[kX] - x;
  const T label = reinterpret_cast<const T*>(stretch.around[1][1])[first + lowest_of(members)];
  // Whether a member's neighbour along x lies in the image but not in the patch.
  const bool looks_back = (members & 1) != 0 && x > 0;
  const bool looks_on = members >> 63 != 0 && left > 64;
  std::array<u64, 27> stays;
  UNROLL for (int k = 0; k < 9; ++k) {
    const T* labels = reinterpret_cast<const T*>(stretch.around[k / 3][k % 3]);
    u64 same = 0;
    u64 before = 0;
    u64 after = 0;
    if (labels != nullptr) {
      labels += first;
      if (k == 8) prefetch_patch(labels, stretch.labels_ahead);
      same = equal_to(labels, label) & first_bits(left);
      before = u64{labels[-i64{looks_back}] == label} & u64{looks_back};
      after = u64{labels[64 * i64{looks_on}] == label} & u64{looks_on};
    }
    stays[3 * k] = same << 1 | before;
    stays[3 * k + 1] = same;
    stays[3 * k + 2] = same >> 1 | after << 63;
  }
  for (const expr::Offset& step : stretch.totals.exits)
    *counts++ += ones_in(members & ~stays[13 + 9 * step[kZ] + 3 * step[kY] + step[kX]]);
}

/// Adds all but the values, and returns the row.
u64* add_shape(const Stretch& stretch, const Patch& patch, u64 members, int bin) {
  const Fields& fields = stretch.fields;
  u64* const row = stretch.table.row(patch.label, stretch.tag | static_cast<u64>(bin));
  const Index& at = stretch.start;
  const i64 start[4] = {at[kT], at[kZ], at[kY], at[kX] + patch.first};
  add_places(row, fields.at.data(), start, kX, members);
  if (fields.words_of(kExitsField) > 0)
    stretch.add_exits(stretch, patch.first, members, row + fields.at[kExitsField]);
  return row;
}

void add_shapes(const Stretch& stretch, std::span<const Patch> patches) {
  for (const Patch& patch : patches) add_shape(stretch, patch, patch.members, kFirstBin);
}

template <class T>
void add_patches(const Stretch& stretch, std::span<const Patch> patches) {
  const Fields& fields = stretch.fields;
  const bool has_sums = fields.at[kBoundFields] > fields.at[kSquaresField];
  for (const Patch& patch : patches) {
    const auto* const samples = reinterpret_cast<const BitsOf<T>*>(stretch.values) + patch.first;
    prefetch_patch(samples, stretch.values_ahead);
    for (u64 rest = patch.members, members = 0; rest != 0; rest ^= members) {
      members = rest;
      int bin = kFirstBin;
      if constexpr (kKind<T> == kFloatKind) {
        if (has_sums) bin = bin_of(samples[lowest_of(rest)], kWidth<T>, kFloatKind);
        if (has_sums)
          members &= bin < kInfinityBin ? in_bin<T>(samples, bin)
                                        : equal_to(samples, samples[lowest_of(rest)]);
      }
      u64* const row = add_shape(stretch, patch, members, bin);
      if (has_sums && bin < kInfinityBin) add_sums<T>(row, fields, samples, members, bin);
      if (fields.words_of(kExtremesField) > 0)
        add_extremes<T>(row + fields.at[kExtremesField], samples, members);
    }
  }
}

PerLabelKernels per_label(const pattern::PerLabel& totals) {
  const auto find = with_unsigned(totals.label_type, []<class T>(T) { return &find_patches<T>; });
  const auto add =
      with_sample(totals.value_type, []<class T>(T) { return &add_patches<Stored<T>>; });
  return {find, totals.has_values() ? add : &add_shapes,
          with_unsigned(totals.label_type, []<class T>(T) { return &add_exits<T>; })};
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(per_label);

PerLabelKernels find_per_label(const pattern::PerLabel& totals) {
  return HWY_DYNAMIC_DISPATCH(per_label)(totals);
}

}  // namespace voxmill::cpu
#endif
