#include "filters/intensity/grades.hpp"

#include "filters/reductions/bins.hpp"
#include "filters/reductions/spectrum.hpp"
#include "voxmill/expr/maths.hpp"
#include "voxmill/expr/order.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill::intensity {
namespace {

using namespace reductions;

constexpr int kRunBits = 16;
/// Runs begin at multiples of their length, which may take one more.
constexpr std::int64_t kRuns = (1 << kRunBits) + 1;
/// A run has one bin, or up to twice as many as it has such parts of the samples.
constexpr std::int64_t kParts = 1 << 15;
constexpr std::int64_t kBins = kRuns + 2 * kParts + 1;
/// A run's *cut* is its first bin and, in this many low bits, the bits of a key that its bins drop.
constexpr int kDropBits = 6;

Value ones(const Value& bits) { return (1 << bits) - 1; }

/// Most keys of float64 lie between zero and an image's least magnitude, where they would use up
/// the runs. This moves the other values across `gap` of those keys, towards zero or back.
Value moved(const Value& x, const Value& gap) {
  if (x.type() != PixelType::float64) return x;
  return select(x == 0, x, reinterpret(reinterpret(x, gap.type()) - gap, x.type()));
}

/// The unused keys, in whole powers of two.
Value gap_around_zero(Reducer& reducer) {
  const Value x = reducer.sample();
  const Value magnitude = reinterpret(abs(x), PixelType::int64);
  const Value least =
      reducer.fold({{Kind::min, select(x == 0, pattern::neutral(Kind::min), magnitude)}})[0];
  return reinterpret(max((least >> 52) - 1, 0) << 52, PixelType::uint64);
}

Grades narrow_grades(Reducer& reducer) {
  const PixelType type = reducer.sample().type();
  const Value key = to_key(reducer.sample());
  const Value value = from_key(reinterpret(expr::index(kX), key.type()), type);
  return {graph::scan(reducer.histogram(key, key_count(type))), key,
          reducer.table(real(value), key_count(type))};
}

Grades wide_grades(Reducer& reducer) {
  const Value x = reducer.sample();
  const PixelType keys = expr::key_type(x.type());
  const Extremes extremes = finite_extremes(reducer);
  const bool has_gap = x.type() == PixelType::float64;
  const Value gap = has_gap ? gap_around_zero(reducer) : expr::constant(keys, 0);
  const Value low = to_key(moved(extremes.min, gap));
  const Value high = to_key(moved(extremes.max, gap));
  const Value shift = bit_length((high - low) >> kRunBits);
  const auto counts_of = [&](const Value& bin, std::int64_t bins) {
    return reducer.histogram(is_float(x.type()) ? select(is_finite(x), bin, -1) : bin, bins);
  };
  const auto dropped = [&](const Value& cut) {
    return convert(cut & ((1 << kDropBits) - 1), keys);
  };

  const std::vector<Value> shared = reducer.share({low, high, shift, gap});
  const Value key =
      is_float(x.type()) ? min(max(to_key(moved(x, shared[3])), shared[0]), shared[1]) : to_key(x);
  const Value run = reinterpret((key >> shared[2]) - (shared[0] >> shared[2]), PixelType::int32);
  const Value count = reducer.read(counts_of(run, kRuns));
  const Value parts = count * kParts / expr::parameter(PixelType::int64, reducer.group_size());
  const Value kept = min(bit_length(convert(parts, keys)), shift);
  const Value size = 1 << convert(kept, PixelType::int64);
  const Image ends = graph::scan(reducer.table(size, kRuns));
  const Image cuts =
      reducer.table((convert(reducer.read(ends) - size, PixelType::int32) << kDropBits) |
                        convert(shift - kept, PixelType::int32),
                    kRuns);

  const Value cut = reducer.see(reducer.map(Look::entry, cuts, run));
  const Value bin =
      (cut >> kDropBits) + reinterpret((key & ones(shared[2])) >> dropped(cut), PixelType::int32);

  // Round floats lie at the end of their bin that is nearer to zero. The extremes are known
  // exactly.
  const Value own_run = reducer.read(reducer.table(Look::count, ends, expr::index(kX), kBins));
  const Value own_cut = reducer.read(reducer.table(Look::entry, cuts, own_run, kBins));
  const Value step =
      convert(expr::index(kX) - convert(own_cut >> kDropBits, PixelType::int64), keys);
  const Value first =
      (((low >> shift) + convert(own_run, keys)) << shift) + (step << dropped(own_cut));
  const Value last = first | ones(dropped(own_cut));
  const Value edge =
      is_float(x.type()) ? select(first < expr::key_of(x.type(), 0), last, first) : first;
  const Value chosen = select(last >= high, high, select(first <= low, low, edge));
  return {graph::scan(counts_of(bin, kBins)), bin,
          reducer.table(real(moved(from_key(chosen, x.type()), 0 - gap)), kBins)};
}

}  // namespace

Grades grades_of(Reducer& reducer) {
  return size_of(reducer.sample().type()) <= 2 ? narrow_grades(reducer) : wide_grades(reducer);
}

}  // namespace voxmill::intensity
