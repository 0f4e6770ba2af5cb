#include "backends/cpu/simd/components.hpp"

#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/components.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/bits.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

using Bits = std::uint64_t;
using Node = std::uint32_t;

#define INLINE HWY_INLINE
#include "backends/run_bits.inc"
#undef INLINE

HWY_INLINE Node count_of(Bits bits) { return __builtin_popcountll(bits); }

template <class T>
void pack_as(const pattern::Components& components, bool has_runs, const T* values,
             const BitRows& rows, std::int64_t row, Bits* marks) {
  const Tag<T> tag;
  const bool has_marks = components.has_marks();
  const T key_bits = has_marks ? ~T{1} : ~T{0};
  const auto key = [&](const T* at) { return hn::And(hn::LoadU(tag, at), hn::Set(tag, key_bits)); };
  const auto is_zero = [&](const T* at) { return hn::Eq(key(at), hn::Zero(tag)); };
  const auto repeats = [&](const T* at) { return hn::Eq(key(at), key(at - 1)); };
  const auto is_marked = [&](const T* at) {
    return hn::TestBit(hn::LoadU(tag, at), hn::Set(tag, 1));
  };
  Node runs = rows.firsts[row];
  Bits before = 0;
  for (std::int64_t w = 0; w < rows.words; ++w, values += 64) {
    const std::int64_t left = rows.shape[kX] - 64 * w;
    const Bits members =
        ~bits_where(values, is_zero) & (left < 64 ? (Bits{1} << left) - 1 : ~Bits{});
    Bits continues = has_runs ? members << 1 | before >> 63 : 0;
    if constexpr (sizeof(T) > 1) continues &= bits_where(values, repeats);
    if (has_marks) marks[w] = members & bits_where(values, is_marked);
    before = rows.members[row * rows.words + w] = members;
    runs += count_of(rows.starts[row * rows.words + w] = members & ~continues);
  }
  rows.firsts[row + 1] = runs;
}

void pack(const pattern::Components& components, bool has_runs, const std::byte* values,
          const BitRows& rows, std::int64_t row, Bits* marks) {
  const auto pack_all = [&]<class T>(T /*zero*/) {
    pack_as(components, has_runs, reinterpret_cast<const T*>(values), rows, row, marks);
  };
  if (!components.has_keys()) return pack_all(std::uint8_t{});
  components.type == PixelType::uint32 ? pack_all(std::uint32_t{}) : pack_all(std::uint64_t{});
}

// Roots are nearly always within two steps, and what follows from there takes no branch.
HWY_INLINE void unite(Node* parents, Node a, Node b) {
  Node one = parents[parents[a]];
  Node other = parents[parents[b]];
  while (((parents[one] ^ one) | (parents[other] ^ other)) != 0) [[unlikely]] {
      one = parents[one] = parents[parents[one]];
      other = parents[other] = parents[parents[other]];
    }
  const Node root = std::min(one, other);
  parents[one ^ other ^ root] = parents[a] = parents[b] = root;
}

// Word `w` of a row as seen from `step` samples before it.
HWY_INLINE Bits shifted(const Bits* row, std::int64_t w, std::int64_t words, int step) {
  if (step == 0) return row[w];
  if (step < 0) return row[w] << 1 | (w > 0 ? row[w - 1] >> 63 : 0);
  return row[w] >> 1 | (w + 1 < words ? row[w + 1] << 63 : 0);
}

HWY_INLINE std::int64_t rows_to(const BitRows& rows, const expr::Offset& offset) {
  return (offset[kT] * rows.shape[kZ] + offset[kZ]) * rows.shape[kY] + offset[kY];
}

HWY_INLINE void link_row(const BitRows& rows, std::int64_t row, const RowLink& link,
                         bool has_square, const Bits* keys, Node* parents) {
  const std::int64_t words = rows.words;
  const std::int64_t other = row + rows_to(rows, link.offset);
  if (rows.firsts[other] == rows.firsts[other + 1]) return;
  const Bits* const members = rows.members + row * words;
  const Bits* const starts = rows.starts + row * words;
  const Bits* const their_members = rows.members + other * words;
  const Bits* const their_starts = rows.starts + other * words;
  const int step = link.offset[kX];
  Node own = rows.firsts[row] - 1;
  Node theirs = rows.firsts[other] - 1 + (step > 0 ? their_starts[0] & 1 : 0);
  for (std::int64_t w = 0; w < words; ++w) {
    const Bits begins = shifted(their_starts, w, words, step);
    const Bits both = members[w] & shifted(their_members, w, words, step);
    Bits contacts = both & (starts[w] | begins);
    if (has_square)
      contacts = uncovered_ends(both, contacts, members[w - words] & their_members[w - words]);
    if (contacts != 0) {
      for (const expr::Offset& detour : link.detours)
        contacts &= ~shifted(members + rows_to(rows, detour) * words, w, words, detour[kX]);
    }
    for (; contacts != 0; contacts &= contacts - 1) {
      const Node a = own + count_of(starts[w] & up_to_lowest(contacts));
      const Node b = theirs + count_of(begins & up_to_lowest(contacts));
      if (keys == nullptr || keys[a] == keys[b]) unite(parents, a, b);
    }
    own += count_of(starts[w]);
    theirs += count_of(begins);
  }
}

void link(const BitRows& given, std::span<const RowLink> links, const Bits* keys, Node* parents) {
  const BitRows rows = given;
  Index at{};
  for (std::int64_t row = 0; row < rows.count(); ++row) {
    const Node end = rows.firsts[row + 1];
    for (Node run = rows.firsts[row]; run < end; ++run) parents[run] = run;
    for (const RowLink& link : links) {
      const auto is_inside = [&](Axis axis) {
        return static_cast<Bits>(at[axis] + link.offset[axis]) <
               static_cast<Bits>(rows.shape[axis]);
      };
      if (rows.firsts[row] < end && is_inside(kT) && is_inside(kZ) && is_inside(kY))
        link_row(rows, row, link, link.has_square && at[kY] > 0, keys, parents);
    }
    for (int axis = kY; axis >= 0 && ++at[axis] == rows.shape[axis]; --axis) at[axis] = 0;
  }
}

void weigh(const BitRows& rows, const Bits* all, const Node* pieces, Node* weights) {
  Node run = -1;
  for (std::int64_t w = 0; w < rows.count() * rows.words; ++w) {
    const Bits starts = rows.starts[w];
    for (Bits bits = all[w], part = 0; bits != 0; bits ^= part) {
      part = in_lowest_run(bits, starts);
      weights[pieces[run + count_of(starts & up_to_lowest(bits))]] += count_of(part);
    }
    run += count_of(starts);
  }
}

// For eight samples, how many runs start after the first and up to each.
constexpr auto kRanks = [] {
  std::array<std::array<std::uint8_t, 8>, 128> ranks{};
  for (int starts = 0; starts < 128; ++starts) {
    for (int i = 1; i < 8; ++i) ranks[starts][i] = ranks[starts][i - 1] + (starts >> (i - 1) & 1);
  }
  return ranks;
}();

template <class T>
HWY_INLINE void paint_words(const Bits* members, const Bits* starts, std::int64_t words,
                            const std::int32_t* values, std::int32_t outside, T* to) {
  const hn::CappedTag<std::int32_t, 8> tag;
  const hn::Rebind<std::uint8_t, decltype(tag)> bytes;
  const hn::Rebind<T, decltype(tag)> samples;
  constexpr int kStep = hn::MaxLanes(tag);
  for (std::int64_t w = 0; w < words; values += count_of(starts[w++]), to += 64) {
    const Bits inside = members[w];
    const Bits begins = starts[w];
    if (begins == 0 && (inside == 0 || ~inside == 0)) {
      const auto same = hn::Set(Tag<T>(), static_cast<T>(inside == 0 ? outside : *values));
      UNROLL for (int i = 0; i < 64; i += kLanes<T>) hn::StoreU(same, Tag<T>(), to + i);
      continue;
    }
    UNROLL for (int i = 0; i < 64; i += kStep) {
      const auto near = hn::LoadU(tag, values + count_of(begins << (63 - i)));
      const auto ranks =
          hn::PromoteTo(tag, hn::LoadU(bytes, kRanks[begins >> i >> 1 & 127].data()));
      const std::array<std::uint8_t, 8> bits{static_cast<std::uint8_t>(inside >> i)};
      const auto painted = hn::IfThenElse(
          hn::LoadMaskBits(tag, bits.data()),
          hn::TableLookupLanes(near, hn::IndicesFromVec(tag, ranks)), hn::Set(tag, outside));
      if constexpr (sizeof(T) == 4) {
        hn::StoreU(painted, tag, to + i);
      } else {
        hn::StoreU(hn::DemoteTo(samples, painted), samples, to + i);
      }
    }
  }
}

void paint(const BitRows& rows, std::int64_t row, std::int64_t first, std::int64_t end,
           const Paint& how, Node* spare, std::byte* to) {
  const Bits* const members = rows.members + row * rows.words + first;
  const Bits* const starts = rows.starts + row * rows.words + first;
  std::int64_t from = rows.firsts[row];
  for (std::int64_t w = -first; w < 0; ++w) from += count_of(starts[w]);
  std::int64_t count = 0;
  for (std::int64_t w = 0; w < end - first; ++w) count += count_of(starts[w]);
  // The first spare value is that of the run which may reach into the first word.
  const Node* const pieces = how.pieces + from;
  if (const Node* const values = how.values) {
    for (std::int64_t k = from > 0 ? -1 : 0; k < count; ++k) spare[k + 1] = values[pieces[k]];
  } else {
    for (std::int64_t k = from > 0 ? -1 : 0; k < count; ++k) spare[k + 1] = pieces[k] + 1;
  }
  const auto paint_as = [&]<class T>(T /*zero*/) {
    paint_words(members, starts, end - first, reinterpret_cast<const std::int32_t*>(spare),
                static_cast<std::int32_t>(how.outside), reinterpret_cast<T*>(to));
  };
  if (how.size == 4) return paint_as(std::int32_t{});
  how.size == 2 ? paint_as(std::uint16_t{}) : paint_as(std::uint8_t{});
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(pack);
HWY_EXPORT(link);
HWY_EXPORT(weigh);
HWY_EXPORT(paint);

void pack_row(const pattern::Components& components, bool has_runs, const std::byte* values,
              const BitRows& rows, std::int64_t row, std::uint64_t* marks) {
  HWY_DYNAMIC_DISPATCH(pack)(components, has_runs, values, rows, row, marks);
}

void link_rows(const BitRows& rows, std::span<const RowLink> links, const std::uint64_t* keys,
               std::uint32_t* parents) {
  HWY_DYNAMIC_DISPATCH(link)(rows, links, keys, parents);
}

void weigh_rows(const BitRows& rows, const std::uint64_t* bits, const std::uint32_t* pieces,
                std::uint32_t* weights) {
  HWY_DYNAMIC_DISPATCH(weigh)(rows, bits, pieces, weights);
}

void paint_row(const BitRows& rows, std::int64_t row, std::int64_t first, std::int64_t end,
               const Paint& how, std::uint32_t* spare, std::byte* to) {
  HWY_DYNAMIC_DISPATCH(paint)(rows, row, first, end, how, spare, to);
}

}  // namespace voxmill::cpu
#endif
