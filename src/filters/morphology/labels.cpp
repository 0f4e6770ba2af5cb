#include "filters/morphology/labels.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "filters/distance/transform.hpp"
#include "filters/labels/keys.hpp"
#include "voxmill/filters/resampling.hpp"

namespace voxmill::morphology {
namespace {

using expr::Value;
using Taps = std::vector<pattern::Envelope::Tap>;

// The nearest object has the largest bid. From the top, a bid holds: whether it is an object's; a
// bit to borrow from; 29 bits of nearness, the lowest of which break ties; and 32 bits of the
// label.
constexpr PixelType kBid = PixelType::uint64;
constexpr std::uint64_t kObject = std::uint64_t{1} << 63;
constexpr std::uint64_t kBase = std::uint64_t{1} << 62;
constexpr int kNearnessBits = 29;
constexpr int kPieceBits = 32;
constexpr std::uint64_t kPiece = (std::uint64_t{1} << kPieceBits) - 1;

struct Auction {
  /// One envelope each.
  std::vector<Taps> rounds;
  /// The bits that break ties, which are all set before each round.
  std::uint64_t ties = 0;
};

double squared_length(const Element& element, const Index& offset) {
  double longest = 0;
  for (const Axis axis : kAllAxes) longest = std::max(longest, element.unit(axis));
  double sum = 0;
  for (const Axis axis : kAllAxes) {
    if (offset[axis] == 0) continue;
    const double part = static_cast<double>(offset[axis]) * (longest / element.unit(axis));
    sum += part * part;
  }
  return sum;
}

Auction over_offsets(const Element& element) {
  std::vector<std::pair<double, Index>> sources;
  element.offsets()->for_each([&](Index offset) {
    for (std::int64_t& part : offset) part = -part;
    sources.emplace_back(squared_length(element, offset), offset);
  });
  std::ranges::sort(sources);
  Taps taps;
  for (const auto& source : sources)
    taps.push_back({source.second, 0 - (taps.size() << kPieceBits)});
  return {{std::move(taps)}};
}

// For a box, in which squared distances add up over the axes.
Auction axis_by_axis(const Element& element) {
  const Reach& reach = element.reach();
  const auto tie_bits =
      static_cast<int>(std::bit_width(static_cast<std::uint64_t>(std::ranges::max(reach.shape()))));
  Index corner{};
  for (const Axis axis : kAllAxes) corner[axis] = std::max(reach.before[axis], reach.after[axis]);
  const int scale = kNearnessBits - tie_bits - 1 - std::ilogb(1 + squared_length(element, corner));

  Auction auction{.ties = ((std::uint64_t{1} << tie_bits) - 1) << kPieceBits};
  for (const Axis axis : pattern::kLineOrder) {
    if (reach.size(axis) == 1) continue;
    Taps& taps = auction.rounds.emplace_back();
    Index at{};
    for (at[axis] = -reach.after[axis]; at[axis] <= reach.before[axis]; ++at[axis]) {
      const auto far =
          static_cast<std::uint64_t>(std::ceil(std::ldexp(squared_length(element, at), scale)));
      taps.push_back({at, 0 - (((far << tie_bits) + taps.size()) << kPieceBits)});
    }
  }
  return auction;
}

std::uint64_t outside_bits(const Element& element, PixelType type) {
  const double cval = element.cval().value_or(0);
  return cval == 0 ? 0 : expr::sample_bits(type, cval);
}

// The bids that win, for the 32 bits of the labels from `shift` up.
Image winning_bids(const Element& element, const Auction& auction, const Image& labels, int shift) {
  const std::uint64_t bits = outside_bits(element, labels.dtype());
  const std::uint64_t outside =
      (bits == 0 ? kBase : kBase | kObject) | auction.ties | (bits >> shift & kPiece);
  Image bids = graph::map(labels, [&](const Value& label) {
    const Value piece = convert(label_key(label), kBid) >> shift & kPiece;
    return select(label == 0, kBase, piece | (kBase | kObject));
  });
  for (const Taps& taps : auction.rounds) {
    bids = graph::map(bids,
                      [&](const Value& bid) { return bid | expr::parameter(kBid, auction.ties); });
    bids = envelope(bids, taps, element.border(), outside);
  }
  return bids;
}

// A ball holds the nearest object if it holds any. Only a border with objects of its own matters.
Image over_ball(const Element& element, const Image& labels) {
  nearest::Steps radii{};
  for (const Axis axis : kAllAxes) radii[axis] = element.ball().radius(axis);
  const auto grow = [&](const Image& image) {
    return nearest::nearest_labels("dilate", image, radii, element.ball().limit());
  };
  if (element.border() != Border::wrap && element.cval().value_or(0) == 0) return grow(labels);

  const Index& reach = element.reach().before;
  PerAxis<Margin> width;
  Axes axes;
  for (const Axis axis : kAllAxes) {
    if (reach[axis] == 0) continue;
    axes.set(axis, true);
    width.values.emplace_back(static_cast<double>(reach[axis]));
  }
  const Image padded = pad(
      labels,
      {.width = width, .mode = element.border(), .cval = element.cval().value_or(0), .axes = axes});
  return graph::viewed(labels.info(), grow(padded), {.start = reach});
}

}  // namespace

Image dilate_labels(const Element& element, const Image& labels) {
  if (element.is_ball()) return over_ball(element, labels);
  const PixelType type = labels.dtype();
  const Auction auction =
      element.offsets() != nullptr ? over_offsets(element) : axis_by_axis(element);
  std::vector<Image> parts{winning_bids(element, auction, labels, 0)};
  Value bits = expr::input(0, kBid) & kPiece;
  if (size_of(type) == 8) {
    parts.push_back(winning_bids(element, auction, labels, kPieceBits));
    bits = bits | expr::input(1, kBid) << kPieceBits;
  }
  return graph::map(labels.info(), parts,
                    reinterpret(reinterpret(bits, expr::key_type(type)), type));
}

Image erode_labels(const Element& element, const Image& labels) {
  const Value least = expr::input(0, labels.dtype());
  return graph::map(
      labels.info(),
      {element.erode(labels), element.extreme(labels, expr::Order::ascending, Facing::given)},
      select(least == expr::input(1, labels.dtype()), least, 0));
}

// What is left of an object grows back within that object, so no two meet.
Image open_labels(const Element& element, const Image& labels) {
  const Image bits =
      element.largest(graph::map(erode_labels(element, labels), label_key), Facing::mirrored,
                      outside_bits(element, labels.dtype()), false);
  return graph::map(labels.info(), {bits},
                    reinterpret(expr::input(0, bits.dtype()), labels.dtype()));
}

Image close_labels(const Element& element, const Image& labels) {
  const Value own = expr::input(0, labels.dtype());
  return graph::map(labels.info(), {labels, erode_labels(element, dilate_labels(element, labels))},
                    select(own == 0, expr::input(1, labels.dtype()), own));
}

}  // namespace voxmill::morphology
