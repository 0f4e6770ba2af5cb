// Thinning against plain loops, which also check that every sample they take is simple.
#include "voxmill/graph/operators/thinning.hpp"

#include <algorithm>
#include <bit>
#include <random>

#include "core/grid.hpp"
#include "passes.hpp"
#include "samples.hpp"

namespace voxmill::test {
namespace {

using pattern::Thinning;
using Step = std::array<int, 3>;
/// A bit for each neighbour's number.
using Set = std::uint32_t;

constexpr Step step_of(int k) { return {k / 9 - 1, k / 3 % 3 - 1, k % 3 - 1}; }
constexpr Set only(const Step& step) { return 1U << (13 + 9 * step[0] + 3 * step[1] + step[2]); }

constexpr Set where(const auto& holds) {
  Set set = 0;
  for (int k = 0; k < 27; ++k) set |= k != 13 && holds(step_of(k)) ? 1U << k : 0;
  return set;
}

// The neighbours that are a step from neighbour `k` along at most `axes` axes.
Set touching(int k, int axes) {
  static const auto kSets = [] {
    std::array<std::array<Set, 27>, 4> sets{};
    for (int n = 0; n < 4 * 27; ++n) {
      sets[n / 27][n % 27] = where([&](const Step& other) {
        int squares = 0;
        for (int a = 0; a < 3; ++a)
          squares += (other[a] - step_of(n % 27)[a]) * (other[a] - step_of(n % 27)[a]);
        return squares <= n / 27;
      });
    }
    return sets;
  }();
  return kSets[axes][k];
}

int count_parts(Set set, int axes, Set seeds) {
  int parts = 0;
  for (; (set & seeds) != 0; ++parts) {
    for (Set front = std::bit_floor(set & seeds); front != 0; front &= set) {
      const int k = std::countr_zero(front);
      set &= ~(1U << k);
      front |= touching(k, axes);
    }
  }
  return parts;
}

// By the two topological numbers.
bool is_simple(Set members) {
  return count_parts(members, 3, members) == 1 &&
         count_parts(~members & touching(13, 2), 1, touching(13, 1)) == 1;
}

bool peels(Set members, int axis, int sign) {
  const auto number = [&](int up, int a, int b) {
    Step step{};
    step[axis] = up * sign;
    step[(axis + 1) % 3] = a;
    step[(axis + 2) % 3] = b;
    return std::countr_zero(only(step));
  };
  const auto has = [&](int up, int a, int b) { return ((members >> number(up, a, b)) & 1) != 0; };
  if (has(1, 0, 0) || std::popcount(members) < 2) return false;
  bool stands = has(-1, 0, 0);
  bool leans = false;
  bool is_covered = false;
  for (const int a : {-1, 0, 1}) {
    for (const int b : {-1, 0, 1}) {
      is_covered |= has(1, a, b);
      stands &= !has(1, a, b) || has(0, a, b) || has(0, a, 0) || has(0, 0, b);
      const auto is_clear = [&](int i, int j) { return !has(0, i, j) && !has(-1, i, j); };
      if (a != 0 && b != 0) {
        leans |= has(-1, a, 0) && has(-1, 0, b) && is_clear(-a, 0) && is_clear(0, -b) &&
                 is_clear(-a, -b);
      } else if (a != b && has(-1, a, b)) {
        leans |= (members & ~touching(number(-1, a, b), 3)) == 0;
      }
    }
  }
  return stands || (leans && !is_covered);
}

class Frame {
 public:
  Frame(const Thinning& thinning, const Box& box, const Field& value)
      : thinning_(thinning), padded_(grown(box, {0, 1, 1, 1, 0})) {
    codes_.resize(sample_count(padded_.shape));
    each_position(box, [&](const Index& at) {
      const Bits code = thinning.has_strangers ? value(at) : value(at) << 13;
      if ((code >> 13 & 1) == 0) return;
      codes_[place_in(padded_, at)] = code;
      members_.push_back({place_in(padded_, at), parities(relative({at, {}}, box.start).start)});
    });
    for (const auto stage : {Thinning::kPeel, Thinning::kFinish}) {
      while (cycle(stage)) {
      }
    }
  }

  bool has(const Index& at) const { return codes_[place_in(padded_, at)] != 0; }

 private:
  struct Member {
    std::int64_t place;
    int parities;
    Set earlier = 0;
  };

  static int parities(const Index& at) { return at[kZ] % 2 * 4 + at[kY] % 2 * 2 + at[kX] % 2; }

  Set around(std::int64_t place) const {
    return ~codes_[place] & where([&](const Step& step) {
      const Shape& shape = padded_.shape;
      return codes_[place + (step[0] * shape[kY] + step[1]) * shape[kX] + step[2]] != 0;
    });
  }

  bool cycle(Thinning::Stage stage) {
    const int first = thinning_.is_flat() ? 1 : 0;
    for (Member& member : members_) member.earlier = around(member.place);
    const std::size_t before = members_.size();
    for (int step = 0; step < thinning_.steps(stage); ++step) {
      const auto spare = std::partition(members_.begin(), members_.end(), [&](const Member& one) {
        if (stage == Thinning::kPeel) {
          const int axis = first + step / 2;
          Step side{};
          side[axis] = step % 2 * 2 - 1;
          return (one.earlier & only(side)) != 0 || !peels(around(one.place), axis, side[axis]);
        }
        if (one.parities != (step ^ step >> 1)) return true;
        return std::popcount(around(one.place)) < 2 || !is_simple(around(one.place));
      });
      for (auto member = spare; member != members_.end(); ++member) {
        EXPECT_TRUE(is_simple(around(member->place)));
        codes_[member->place] = 0;
      }
      members_.erase(spare, members_.end());
    }
    return members_.size() < before;
  }

  const Thinning& thinning_;
  Box padded_;
  std::vector<Set> codes_;
  std::vector<Member> members_;
};

std::vector<Bits> thinned(const Thinning& thinning, const Pass& pass) {
  const Box all{{}, pass.domain.shape};
  const Field value = [&](const Index& at) {
    return evaluate(pass.load, at, pass.domain.start)[0];
  };
  std::vector<Bits> stays(sample_count(all.shape));
  const Grid frames(all, thinning.frame);
  for (std::int64_t k = 0; k < frames.count(); ++k) {
    const Frame frame(thinning, frames[k], value);
    each_position(frames[k], [&](const Index& at) { stays[place_in(all, at)] = frame.has(at); });
  }
  std::vector<Bits> output;
  each_position({pass.offset, pass.output.shape},
                [&](const Index& at) { output.push_back(stays[place_in(all, at)]); });
  return output;
}

const Reference<Thinning> kReference(&thinned);

struct Case {
  Shape shape;
  bool is_flat = false;
  bool has_strangers = false;
  double density = 0.5;
};

Pass pass_for(const Case& given, Layout layout = Layout::dense) {
  std::mt19937 random(sample_count(given.shape));
  const auto thinning = std::make_shared<Thinning>();
  thinning->has_strangers = given.has_strangers;
  thinning->frame = {1, given.is_flat ? 1 : given.shape[kZ], given.shape[kY], given.shape[kX], 1};
  const auto label = [](const Index& at, const Step& step = {}) {
    return (at[kZ] + step[0] + 2 * (at[kY] + step[1]) + at[kX] + step[2] + 4) / 29;
  };
  const auto sample = [&](const Index& at) -> Bits {
    if (!std::bernoulli_distribution(given.density)(random)) return 0;
    if (!given.has_strangers) return 1;
    return only({}) | where([&](const Step& step) { return label(at, step) != label(at); });
  };
  const PixelType type = thinning->type();
  Pass pass =
      make_pass(thinning, expr::identity(type), {generated(type, given.shape, sample, layout)});
  pass.output.type = PixelType::boolean;
  return pass;
}

std::vector<Pass> samples() {
  Pass part = pass_for({{1, 2, 9, 37, 2}, true, true, 0.9}, Layout::reversed);
  shrink(part);
  return {pass_for({{1, 3, 5, 32, 1}, false, false, 0.9}), part};
}

const Samples kSamples(&samples);

TEST(Thinning, MatchesPlainLoops) {
  const std::array<std::pair<Shape, bool>, 5> frames{{{{1, 30, 29, 80, 1}, false},
                                                      {{2, 2, 130, 70, 1}, true},
                                                      {{2, 7, 8, 64, 2}, false},
                                                      {{1, 1, 16, 4200, 1}, true},
                                                      {{1, 60, 31, 2, 1}, false}}};
  for (std::size_t turn = 0; turn < (is_exhaustive() ? 120 : 10); ++turn) {
    SCOPED_TRACE(turn);
    const auto& [shape, is_flat] = pick(frames, turn);
    Pass pass =
        pass_for({shape, is_flat, turn % 3 == 2, pick(std::array{0.998, 0.6, 1.0, 0.3}, turn)},
                 pick(kLayouts, turn / 2));
    if (turn % 7 > 4) shrink(pass);
    expect_exact(pass);
  }
}

}  // namespace
}  // namespace voxmill::test
