#include "backends/cpu/seams.hpp"

#include <algorithm>
#include <numeric>

#include "backends/cpu/simd/targets.hpp"
#include "backends/cpu/tiling.hpp"
#include "core/job.hpp"

namespace voxmill::cpu {
namespace {

using std::int64_t;
using std::uint32_t;
using Answer = pattern::Components::Answer;

/// A piece that the merge knows of.
struct End {
  uint32_t block = 0;
  uint32_t piece = 0;
  uint32_t weight = 0;
};

/// A summary is the block's groups and its stitches.
struct Stitch {
  End own;
  End other;
};

/// A patch is the first new number of each group, and these in rising order.
struct Verdict {
  int64_t piece = 0;
  int64_t value = 0;
};

End end_of(const Pieces& pieces, int64_t block, uint32_t piece) {
  return {static_cast<uint32_t>(block), piece,
          pieces.weights().empty() ? 0 : pieces.weights()[piece]};
}

/// The pieces, counted from 1, of the samples of a block that touch another.
struct Face {
  Face(const Pieces& pieces, const Box& block, const Box& other)
      : box(overlap(block, with_rim(other))), numbers(allocate_host(PixelType::uint32, box.shape)) {
    pieces.paint(relative(box, block.start).start, numbers);
  }

  Box box;
  Buffer numbers;
};

/// Adds the pairs of pieces that `offset` joins, each as two halves of a word.
void add_pairs(const Face& own, const Face& other, const Index& offset,
               std::vector<std::uint64_t>& pairs) {
  const Box reached = relative(other.box, offset);
  const Box both = overlap(own.box, reached);
  if (sample_count(both.shape) == 0) return;
  const Buffer here = own.numbers.crop(relative(both, own.box.start));
  const Buffer there = other.numbers.crop(relative(both, reached.start));
  std::array<std::uint64_t, 256> recent{};
  each_row({{}, both.shape}, [&](const Row& row) {
    const auto* a = here.data<uint32_t>({row[kT], row[kZ], row[kY]});
    const auto* b = there.data<uint32_t>({row[kT], row[kZ], row[kY]});
    for (int64_t x = 0; x < both.shape[kX]; ++x) {
      // Without a branch: a pair that lacks a member is zero, which the first slot always holds.
      const auto keep = static_cast<std::uint64_t>(-int64_t{std::min(a[x], b[x]) != 0});
      const std::uint64_t pair = (std::uint64_t{a[x]} << 32 | b[x]) & keep;
      std::uint64_t& slot = recent[(pair * 0x9e3779b97f4a7c15 >> 56 | 1) & keep];
      if (slot != pair) pairs.push_back(slot = pair);
    }
  });
}

/// The union-find over all ends.
class Forest {
 public:
  explicit Forest(const std::vector<Arrays>& summaries) : firsts(summaries.size() + 1) {
    std::vector<std::vector<End>> by_block(summaries.size());
    for (const Arrays& summary : summaries) {
      for (const auto& [own, other] : items_in<Stitch>(summary[1])) {
        for (const End& end : {own, other}) by_block[end.block].push_back(end);
      }
    }
    for (std::size_t block = 0; block < by_block.size(); ++block) {
      stop_if_cancelled();
      std::vector<End> found = std::move(by_block[block]);
      std::sort(found.begin(), found.end(), [](End a, End b) { return a.piece < b.piece; });
      std::unique_copy(found.begin(), found.end(), std::back_inserter(ends),
                       [](End a, End b) { return a.piece == b.piece; });
      firsts[block + 1] = std::ssize(ends);
    }
    parents_.resize(ends.size());
    std::iota(parents_.begin(), parents_.end(), 0);
    for (const Arrays& summary : summaries) {
      stop_if_cancelled();
      for (const auto& [own, other] : items_in<Stitch>(summary[1])) {
        const int64_t a = root(place_of(own));
        const int64_t b = root(place_of(other));
        parents_[std::max(a, b)] = std::min(a, b);
      }
    }
  }

  int64_t root(int64_t node) {
    while (parents_[node] != node) node = parents_[node] = parents_[parents_[node]];
    return node;
  }

  /// By block and piece, and where each block's begin.
  std::vector<End> ends;
  std::vector<int64_t> firsts;

 private:
  int64_t place_of(const End& end) const {
    return std::partition_point(ends.begin() + firsts[end.block],
                                ends.begin() + firsts[end.block + 1],
                                [&](End other) { return other.piece < end.piece; }) -
           ends.begin();
  }

  std::vector<int64_t> parents_;
};

/// Goes through all groups in raster order, where a component is met first at its first piece.
/// Fills `numbers` by root and `bases` by block and group, and returns the count.
int64_t count_off(const std::vector<Arrays>& summaries, Forest& forest,
                  std::vector<int64_t>& numbers, std::vector<std::vector<int64_t>>& bases) {
  std::vector<std::pair<int64_t, int64_t>> order;
  for (int64_t block = 0; block < std::ssize(summaries); ++block) {
    for (const Pieces::Group& group : items_in<Pieces::Group>(summaries[block][0]))
      order.emplace_back(group.position, block);
  }
  std::sort(order.begin(), order.end());
  std::vector<int64_t> cursors = forest.firsts;
  int64_t next = 1;
  for (const auto& [position, block] : order) {
    const std::span groups = items_in<Pieces::Group>(summaries[block][0]);
    const std::size_t group = bases[block].size();
    bases[block].push_back(next);
    int64_t piece = group > 0 ? groups[group - 1].end : 0;
    for (int64_t& node = cursors[block];
         node < forest.firsts[block + 1] && forest.ends[node].piece < groups[group].end; ++node) {
      next += forest.ends[node].piece - piece;
      piece = forest.ends[node].piece + 1;
      if (int64_t& number = numbers[forest.root(node)]; number == 0) number = next++;
    }
    next += groups[group].end - piece;
  }
  return next - 1;
}

}  // namespace

Arrays Seams::digest(int64_t block, const Buffer& samples) const {
  settle_simd();
  const Routine routine({expr::identity(samples.type), {samples}}, {.domain = {{}, samples.shape}});
  Interpreter load(routine);
  return Pieces(components_, blocks_[block], load, {}).arrays();
}

Arrays Seams::summarise(int64_t block, const Fetch& digests) const {
  const Box box = blocks_[block];
  const Pieces own(box.shape, digests(block));
  std::vector<Stitch> stitches;
  for (const int64_t number : earlier_neighbours(blocks_, block)) {
    const Box other_box = blocks_[number];
    std::vector<Index> offsets;
    for (const expr::Offset& step : components_.neighbours) {
      for (const int64_t sign : {1, -1}) {
        const Index offset{sign * step[kT], sign * step[kZ], sign * step[kY], sign * step[kX]};
        if (sample_count(overlap(box, relative(other_box, offset)).shape) > 0)
          offsets.push_back(offset);
      }
    }
    if (offsets.empty() || own.count() == 0) continue;
    const Pieces other(other_box.shape, digests(number));
    const Face near(own, box, other_box);
    const Face far(other, other_box, box);
    std::vector<std::uint64_t> pairs;
    for (const Index& offset : offsets) add_pairs(near, far, offset, pairs);
    std::sort(pairs.begin(), pairs.end());
    pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
    for (const std::uint64_t pair : pairs) {
      const auto a = static_cast<uint32_t>(pair >> 32) - 1;
      const auto b = static_cast<uint32_t>(pair) - 1;
      if (!components_.has_keys() || own.keys()[a] == other.keys()[b])
        stitches.push_back({end_of(own, block, a), end_of(other, number, b)});
    }
  }
  // No other piece that stays within the block can be the largest of all.
  if (components_.answer == Answer::largest && own.count() > 0) {
    const auto piece = std::ranges::max_element(own.weights()) - own.weights().begin();
    stitches.push_back({end_of(own, block, piece), end_of(own, block, piece)});
  }
  return {array_of<Pieces::Group>({own.groups().begin(), own.groups().end()}), array_of(stitches)};
}

bool Seams::passes(int64_t weight) const {
  if (components_.answer == Answer::large) return weight >= components_.least;
  return components_.has_marks() && (weight > 0) == (components_.answer == Answer::marked);
}

std::vector<Arrays> Seams::merge(std::vector<Arrays> summaries) const {
  Forest forest(summaries);
  const int64_t count = std::ssize(forest.ends);
  std::vector<int64_t> values(count);
  std::vector<std::vector<int64_t>> bases(summaries.size());
  if (components_.answer == Answer::number) {
    pattern::Components::check_count(count_off(summaries, forest, values, bases), result_);
  } else {
    std::vector<int64_t> weights(count);
    for (int64_t node = 0; node < count; ++node)
      weights[forest.root(node)] += forest.ends[node].weight;
    int64_t largest = -1;
    if (components_.answer == Answer::largest) {
      count_off(summaries, forest, values, bases);
      const auto rank = [&](int64_t node) { return std::pair(weights[node], -values[node]); };
      for (int64_t node = 0; node < count; ++node)
        largest = largest < 0 || rank(node) > rank(largest) ? node : largest;
    }
    for (int64_t node = 0; node < count; ++node)
      values[node] = node == largest || passes(weights[node]) ? 1 : 0;
  }
  std::vector<Arrays> patches;
  for (std::size_t block = 0; block < summaries.size(); ++block) {
    summaries[block].clear();
    std::vector<Verdict> verdicts;
    for (int64_t node = forest.firsts[block]; node < forest.firsts[block + 1]; ++node)
      verdicts.push_back({forest.ends[node].piece, values[forest.root(node)]});
    patches.push_back({array_of(std::exchange(bases[block], {})), array_of(verdicts)});
  }
  return patches;
}

template <class T>
std::vector<T> Seams::values_of(const Pieces& pieces, const Arrays& patch) const {
  std::vector<T> values(pieces.count());
  const std::span verdicts = items_in<Verdict>(patch[1]);
  if (components_.answer != Answer::number) {
    std::ranges::transform(pieces.weights(), values.begin(),
                           [&](uint32_t weight) { return passes(weight); });
    for (const auto& [piece, value] : verdicts) values[piece] = static_cast<T>(value);
    return values;
  }
  const int64_t* base = patch[0].data<int64_t>();
  auto verdict = verdicts.begin();
  int64_t piece = 0;
  for (const Pieces::Group& group : pieces.groups()) {
    for (int64_t next = *base++; piece < group.end; ++piece) {
      const bool is_known = verdict != verdicts.end() && verdict->piece == piece;
      const int64_t value = is_known ? verdict++->value : next;
      next += value == next ? 1 : 0;
      values[piece] = static_cast<T>(value);
    }
  }
  return values;
}

void Seams::serve(int64_t block, const Arrays& digest, const Arrays& patch, const Index& start,
                  const Buffer& output) const {
  settle_simd();
  const Pieces pieces(blocks_[block].shape, digest);
  if (size_of(result_) < 8) {
    return pieces.paint(start, output, values_of<uint32_t>(pieces, patch).data(),
                        components_.outside ? 1 : 0, streamed_);
  }
  const std::vector values = values_of<int64_t>(pieces, patch);
  const Grid parts({{}, output.shape}, leading_part(output.shape, 1 << 14));
  for (int64_t k = 0; k < parts.count(); ++k) {
    const Buffer part = output.crop(parts[k]);
    const Buffer numbers = allocate_host(PixelType::uint32, part.shape);
    Index from = parts[k].start;
    for (const Axis axis : kAllAxes) from[axis] += start[axis];
    pieces.paint(from, numbers);
    const auto* number = numbers.data<uint32_t>();
    each_row({{}, part.shape}, [&](const Row& row) {
      auto* const to = part.data<int64_t>({row[kT], row[kZ], row[kY]});
      for (int64_t x = 0; x < part.shape[kX]; ++x, ++number)
        to[x * part.strides[kX]] = *number != 0 ? values[*number - 1] : 0;
    });
  }
}

}  // namespace voxmill::cpu
