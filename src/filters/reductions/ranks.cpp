#include "filters/reductions/ranks.hpp"

#include <algorithm>
#include <bit>

#include "core/grid.hpp"
#include "filters/reductions/spectrum.hpp"
#include "voxmill/expr/order.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill::reductions {
namespace {

/// Later passes mostly have up to 2 to this power bins, which a GPU counts in local memory.
constexpr int kTableBits = 15;
/// With more ranks, a search costs less than a comparison with each.
constexpr std::int64_t kMostCompared = 16;

/// How many bits of the keys the first pass settles, and each later one at most.
struct Digits {
  int first = 16;
  int later = 0;
};

Digits digits_for(const Reducer& reducer, std::int64_t count) {
  // For a large group, larger tables cost less than a third pass.
  if (size_of(reducer.sample().type()) == 4 && count <= 4 && reducer.group_size() >= 1 << 22)
    return {18, 14};
  const int slot_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count - 1)));
  return {.later = std::max(kTableBits - slot_bits, 4)};
}

Value whole(const Value& value) { return convert(value, PixelType::int64); }

/// Each rank has a *slot* of bins in the next pass. Ranks with one prefix use the same.
class Selection {
 public:
  Selection(Reducer& reducer, std::int64_t count) : reducer_(reducer), count_(count) {}

  /// Finds the bin of the sample at each of `ranks`, which count from the start of `totals`.
  Value locate(const Image& totals, const Value& ranks) {
    const Value bin = consult(Look::count, totals, ranks);
    rests_ = ranks - consult(Look::entry, totals, bin - 1);
    return whole(bin);
  }

  /// One pass that extends `prefixes` by `bits` of `key`, below which `shift` are left.
  Image refine(const Image& prefixes, const Value& key, int bits, int shift) {
    const auto number = [&](int value) { return expr::parameter(key.type(), value); };
    const Value width = expr::parameter(PixelType::int32, bits);
    const Value digit = (key >> number(shift)) & number((1 << bits) - 1);
    const Value head = key >> number(shift + bits);
    const Value prefix = reducer_.read(prefixes);
    const bool compares = count_ <= kMostCompared;
    std::vector<Image> each;
    // A pair mostly shares its prefix, so in this order the slots in use come first.
    for (const std::int64_t first : {0, 1}) {
      for (std::int64_t k = first; compares && k < count_; k += 2)
        each.push_back(column(prefixes, k));
    }
    const Value sample_slot = compares ? first_bin(each, head, width, &Reducer::see)
                                       : reducer_.see(reducer_.map(Look::match, prefixes, head))
                                             << width;
    const Value rank_slot = compares ? first_bin(each, prefix, width, &Reducer::read)
                                     : consult(Look::match, prefixes, prefix) << width;
    const Image totals = graph::scan(
        reducer_.histogram(sample_slot | reinterpret(digit, PixelType::int32), count_ << bits));
    const Value ranks = kept(rests_ + consult(Look::entry, totals, rank_slot - 1));
    const Value found = locate(totals, ranks) & whole((1 << width) - 1);
    return reducer_.table((prefix << whole(width)) | found, count_);
  }

  /// Gives the value a table of its own, so that later programs do not grow with the passes.
  Value kept(const Value& value) { return reducer_.read(reducer_.table(value, count_)); }

 private:
  Value consult(Look kind, const Image& table, const Value& key) {
    return reducer_.read(reducer_.table(kind, table, key, count_));
  }

  /// Where the slot of `head` begins; negative if no rank has that prefix.
  Value first_bin(const std::vector<Image>& prefixes, const Value& head, const Value& width,
                  Value (Reducer::*input)(const Image&)) {
    Value start = expr::constant(PixelType::int32, -1);
    for (std::int64_t k = count_ - 1; k >= 0; --k) {
      const Value prefix = reinterpret((reducer_.*input)(prefixes[k]), head.type());
      start = select(head == prefix, k << width, start);
    }
    return start;
  }

  Reducer& reducer_;
  std::int64_t count_;
  /// Each rank among the samples that have its prefix.
  Value rests_ = 0;
};

}  // namespace

Image samples_at(Reducer& reducer, std::int64_t count,
                 const std::function<Value(const Value& size)>& ranks) {
  const PixelType type = reducer.sample().type();
  const Value key = to_key(reducer.sample());
  const Digits digits = digits_for(reducer, count);
  int shift = std::max(8 * size_of(type) - digits.first, 0);
  // NaN alone would have the last bin.
  const std::int64_t bins =
      shift == 0 ? key_count(type) : (1 << digits.first) - (is_float(type) ? 1 : 0);
  const Image totals = graph::scan(
      reducer.histogram(shift == 0 ? key : reinterpret(key >> shift, PixelType::int32), bins));

  Selection selection(reducer, count);
  const Value wanted = ranks(reducer.read(column(totals, bins - 1)));
  Image prefixes =
      reducer.table(selection.locate(totals, shift == 0 ? wanted : selection.kept(wanted)), count);
  while (shift > 0) {
    const auto bits = static_cast<int>(divide_up(shift, divide_up(shift, digits.later)));
    shift -= bits;
    prefixes = selection.refine(prefixes, key, bits, shift);
  }
  return graph::map(prefixes, [type](const Value& prefix) {
    return from_key(reinterpret(prefix, expr::key_type(type)), type);
  });
}

}  // namespace voxmill::reductions
