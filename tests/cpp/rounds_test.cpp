// The runtime's side of blocks in rounds, with two operators whose results have closed forms.
#include <gtest/gtest.h>

#include <atomic>
#include <random>

#include "core/copy.hpp"
#include "core/job.hpp"
#include "runtime/packing.hpp"
#include "runtime/round_store.hpp"

namespace voxmill::runtime {
namespace {

using std::int32_t;
using std::int64_t;

std::atomic<int64_t> turns;

// Gives each sample its distance in steps along z, y and x from the one seed.
struct Spread final : pattern::Iterative {
  Shape frame{};
  /// With steps, the seed has the value 1, and samples count the rounds' steps until they get it.
  int steps = 0;

  std::string describe() const override { return "spread"; }
  pattern::Traits traits() const override { return {}; }
  Shape frame_shape() const override { return frame; }
  bool fits(const expr::Program& /*load*/, const Shape& /*domain*/,
            std::span<const ImageInfo> /*tables*/, const ImageInfo& /*result*/) const override {
    return false;
  }
};

void each_pair(const Shape& shape, const auto& function) {
  each_index(shape, [&](const Index& at) {
    for (const Axis axis : {kZ, kY, kX}) {
      Index next = at;
      if (++next[axis] == shape[axis]) continue;
      function(at, next);
      function(next, at);
    }
  });
}

Buffer filled(PixelType type, const Shape& shape, int byte) {
  Buffer buffer = allocate_host(type, shape);
  std::fill_n(buffer.address(), buffer.bytes(), static_cast<std::byte>(byte));
  return buffer;
}

class Relaxing final : public Roundwise {
 public:
  Relaxing() : Roundwise({.layers = {{PixelType::int32}}}) {}

  Arrays begin(const Box& box, Arrays loaded) const override {
    const Buffer far = filled(PixelType::int32, box.shape, 1);
    each_index(box.shape, [&](const Index& at) {
      if (*loaded[0].data<bool>(at)) *far.data<int32_t>(at) = 0;
    });
    return {far};
  }

  void advance(const Window& window) const override {
    ++turns;
    const Buffer& far = window.layers[0];
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      each_pair(far.shape, [&](const Index& from, const Index& to) {
        if (*far.data<int32_t>(from) + 1 >= *far.data<int32_t>(to)) return;
        *far.data<int32_t>(to) = *far.data<int32_t>(from) + 1;
        has_changed = true;
      });
    }
  }
};

// Right only if all blocks keep in step.
class Counting final : public Roundwise {
 public:
  explicit Counting(int steps)
      : Roundwise({.layers = {{PixelType::int32}, {PixelType::boolean}},
                   .rim = {0, steps, steps, steps, 0},
                   .in_step = true}) {}

  Arrays begin(const Box& box, Arrays loaded) const override {
    return {filled(PixelType::int32, box.shape, 0), loaded[0]};
  }

  void advance(const Window& window) const override {
    const Shape& shape = window.box.shape;
    const Buffer before = allocate_host(PixelType::boolean, shape);
    for (int step = 0; step < terms.rim[kX]; ++step) {
      copy_samples_serially(window.layers[1], before);
      each_index(shape, [&](const Index& at) {
        if (!*before.data<bool>(at)) ++*window.layers[0].data<int32_t>(at);
      });
      each_pair(shape, [&](const Index& from, const Index& to) {
        if (*before.data<bool>(from)) *window.layers[1].data<bool>(to) = true;
      });
    }
  }
};

std::unique_ptr<Roundwise> make(const Spread& spread, PixelType /*result*/, const Grid& /*grid*/) {
  if (spread.steps == 0) return std::make_unique<Relaxing>();
  return std::make_unique<Counting>(spread.steps);
}

const MakeRoundwise::Case<Spread> kSpread(make);

void expect_distances(const Shape& shape, const Shape& block, int steps, const Index& seed) {
  const auto spread = std::make_shared<Spread>();
  spread->frame = {1, shape[kZ], shape[kY], shape[kX], 1};
  spread->steps = steps;
  const Node node({.type = PixelType::int32, .shape = shape}, Apply{spread, {}, shape}, {});
  RoundStore store(Rounds(node, {{}, shape}, block));
  const Buffer seeds = filled(PixelType::boolean, shape, 0);
  for (Index at = seed; at[kT] < shape[kT]; ++at[kT]) *seeds.data<bool>(at) = true;
  for (int64_t k = 0; k < store.blocks().count(); ++k)
    store.add(k, {seeds.crop(store.blocks()[k])});
  store.settle();

  const Box box{{0, 0, 0, 1, 0}, {shape[kT], shape[kZ], shape[kY], shape[kX] - 1, 1}};
  const Buffer result = store.read(box);
  int wrong = 0;
  each_index(box.shape, [&](const Index& at) {
    const int64_t distance =
        std::abs(at[kZ] - seed[kZ]) + std::abs(at[kY] - seed[kY]) + std::abs(at[kX] + 1 - seed[kX]);
    wrong += *result.data<int32_t>(at) != distance ? 1 : 0;
  });
  EXPECT_EQ(wrong, 0);
}

TEST(Rounds, SettleInBlocksOfAnyShape) {
  Job job;
  const Job::Scope scope(&job);
  for (const int64_t memory : {1 << 12, 1 << 30}) {
    job.memory = memory;
    for (const Shape& block : {Shape{1, 2, 3, 5, 1}, {1, 1, 9, 2, 1}, {1, 7, 9, 14, 1}}) {
      for (const int steps : {0, 1, 3}) {
        SCOPED_TRACE(testing::Message() << memory << " bytes, " << block[kX] << " wide, " << steps);
        expect_distances({2, 7, 9, 14, 1}, block, steps, {0, 5, 1, 9, 0});
      }
    }
  }
}

TEST(Rounds, LeaveSettledBlocksAlone) {
  turns = 0;
  // Against the first round's order, so that a change must cross every seam afterwards.
  expect_distances({1, 1, 1, 800, 1}, {1, 1, 1, 4, 1}, 0, {0, 0, 0, 799, 0});
  EXPECT_LE(turns, 4 * 200);
}

TEST(Packing, GivesBackAnySamples) {
  std::mt19937 random(1);
  for (const PixelType type : {PixelType::boolean, PixelType::uint16, PixelType::int64}) {
    for (const int64_t width : {1, 7, 64, 1000}) {
      const Buffer given = allocate_host(type, {1, 1, 3, width, 1});
      std::byte value{};
      std::generate_n(given.address(), given.bytes(),
                      [&] { return value ^= static_cast<std::byte>(random() % 200 == 0); });
      const Buffer back = filled(type, given.shape, 1);
      unpack(pack({&given, 1}), {&back, 1});
      EXPECT_TRUE(std::equal(given.address(), given.address() + given.bytes(), back.address()));
    }
  }
}

TEST(Packing, TakesNoRoomForEqualSamples) {
  EXPECT_EQ(pack(Arrays{filled(PixelType::int32, {1, 20, 30, 40, 1}, 7)}).bytes(), 40);
}

}  // namespace
}  // namespace voxmill::runtime
