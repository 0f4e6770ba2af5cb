// Budgets, sources, sinks and streams through the C++ interface.
#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <future>
#include <thread>

#include "core/grid.hpp"
#include "core/os.hpp"
#include "voxmill/graph/build.hpp"
#include "voxmill/voxmill.hpp"

namespace voxmill {
namespace {

namespace fs = std::filesystem;

const ImageInfo kVolume{.type = PixelType::int32, .shape = {1, 60, 64, 64, 1}, .axes = "zyx"};

// Each sample holds its number in raster order.
struct Ramp final : graph::Source {
  std::optional<Shape> chunk() const override { return chunk_shape; }
  Buffer read(const Box& box) const override {
    if (on_read) on_read();
    samples += sample_count(box.shape);
    Buffer pixels = allocate_host(PixelType::int32, box.shape);
    each_index(box.shape, [&](const Index& at) {
      *pixels.data<std::int32_t>(at) =
          ((box.start[kZ] + at[kZ]) * 64 + box.start[kY] + at[kY]) * 64 + box.start[kX] + at[kX];
    });
    return pixels;
  }

  std::optional<Shape> chunk_shape;
  std::function<void()> on_read;
  mutable std::atomic<std::int64_t> samples = 0;
};

struct Tape final : graph::Sink {
  bool is_sequential() const override { return true; }
  void write(const Box& box, const Buffer& pixels) override {
    each_index(box.shape,
               [&](const Index& at) { values.push_back(*pixels.data<std::int32_t>(at)); });
  }
  void finish() override { is_finished = true; }

  std::vector<std::int32_t> values;
  bool is_finished = false;
};

class Streaming : public testing::Test {
 protected:
  const Use cpu{"cpu"};
  std::shared_ptr<Ramp> ramp = std::make_shared<Ramp>();
  std::shared_ptr<Tape> tape = std::make_shared<Tape>();
  Image image = graph::sourced(kVolume, ramp);
};

TEST_F(Streaming, ASequentialSinkGetsItsSamplesInOrder) {
  const Use budget({.memory = 100'000});
  const Output output{dilate(image, {.radius = 2}), tape};
  compute_into({&output, 1});
  std::vector<std::int32_t> expected;
  each_index(kVolume.shape, [&](const Index& at) {
    const auto far = [&](Axis axis) { return std::min(at[axis] + 2, kVolume.shape[axis] - 1); };
    expected.push_back((far(kZ) * 64 + far(kY)) * 64 + far(kX));
  });
  EXPECT_EQ(tape->values, expected);
  EXPECT_TRUE(tape->is_finished);
}

TEST_F(Streaming, ChunksAreNotDecodedForEachTile) {
  ramp->chunk_shape = {1, 1, 64, 64, 1};
  const Use budget({.memory = 250'000});
  read_pixels(dilate(image, {.radius = 3}));
  EXPECT_LE(ramp->samples, 3 * sample_count(kVolume.shape));
}

TEST_F(Streaming, OnlyWhatLaterTilesNeedOfAChunkIsKept) {
  ramp->chunk_shape = {1, 8, 16, 16, 1};
  const Image result = dilate(image, {.radius = 1});
  for (const Image& wanted : {result, slice(result, {Range{.step = -1}})}) {
    const Use budget({.memory = 1'000'000});
    ramp->samples = 0;
    read_pixels(wanted);
    EXPECT_LE(ramp->samples, sample_count(kVolume.shape) * 3 / 2);
  }
}

TEST_F(Streaming, AFailedReadStopsTheJobAndFinishesNothing) {
  ramp->on_read = [&] {
    if (ramp->samples > 20'000) throw FileError("damaged");
  };
  const Use budget({.memory = 100'000});
  const Output output{image, tape};
  EXPECT_THROW(compute_into({&output, 1}), FileError);
  EXPECT_LT(ramp->samples, 60'000);
  EXPECT_FALSE(tape->is_finished);
}

TEST_F(Streaming, AProgressCallbackCanStopTheWork) {
  ramp->on_read = [] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); };
  const Use settings(
      {.memory = 20'000, .progress = [](const Progress&) { throw std::range_error("enough"); }});
  EXPECT_THROW(read_pixels(image), std::range_error);
  EXPECT_LT(ramp->samples, sample_count(kVolume.shape));
}

TEST_F(Streaming, ComputeReturnsBeforeTheWorkIsDone) {
  std::promise<void> go;
  ramp->on_read = [gate = go.get_future().share()] { gate.wait(); };
  const Image first = compute(image + 1);
  const Image second = compute(statistics(first).max);
  EXPECT_EQ(ramp->samples, 0);
  go.set_value();
  EXPECT_EQ(to_number(second), sample_count(kVolume.shape));
  EXPECT_EQ(ramp->samples, sample_count(kVolume.shape));
}

TEST_F(Streaming, AFailureOfComputeIsThrownOnce) {
  ramp->on_read = [] { throw FileError("damaged"); };
  EXPECT_THROW(read_pixels(compute(image + 1)), FileError);
  synchronize();
  compute(image + 2);
  EXPECT_THROW(synchronize(), FileError);
  synchronize();
}

// Frames are filled with their numbers, in memory that is used again.
TEST_F(Streaming, FramesComeOutInOrderWhateverTheBudget) {
  for (const std::int64_t memory : {100'000'000, 300'000}) {
    const Use budget({.memory = memory});
    ramp->samples = 0;
    Stream stream(kVolume, [&](const Image& frame) {
      return std::vector{statistics(frame).max + statistics(image).max + median(frame)};
    });
    const Buffer memory_of_frame = allocate_host(kVolume.type, kVolume.shape);
    const std::int64_t samples = sample_count(kVolume.shape);
    int sent = 0;
    int received = 0;
    const auto next = [&]() -> std::optional<Buffer> {
      if (sent == 12) throw FileError("unplugged");
      std::fill_n(memory_of_frame.data<std::int32_t>(), samples, sent++);
      return memory_of_frame;
    };
    const auto consume = [&](const std::vector<Buffer>& results) {
      EXPECT_EQ(results[0].data<std::int64_t>()[samples - 1], 2 * received++ + samples - 1);
    };
    EXPECT_THROW(run_stream(stream, next, consume), FileError);
    EXPECT_EQ(received, 12);
    EXPECT_LE(ramp->samples, samples);
  }
}

TEST(Sizes, AreReadAndWritten) {
  EXPECT_EQ(parse_bytes("2GB"), 2'000'000'000);
  EXPECT_EQ(parse_bytes("1.5 gib"), 3 << 29);
  EXPECT_EQ(parse_bytes("500M"), 500'000'000);
  EXPECT_EQ(parse_bytes("4096"), 4096);
  for (const char* text : {"", "GB", "0", "-1GB", "1XB", "1 GBs", "nan", "1e30"})
    EXPECT_THROW(parse_bytes(text), ValueError) << text;
  EXPECT_EQ(bytes_text(1'250'001), "1.26 MB");
  EXPECT_EQ(bytes_text(999'999), "1 MB");
}

TEST(FreeMemory, IsTheLeastOfTheSystemAndTheControlGroups) {
  std::string root = testing::TempDir() + "/voxmill-XXXXXX";
  ASSERT_NE(mkdtemp(root.data()), nullptr);
  const auto put = [&](const fs::path& name, const char* text) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  put("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable: 8000 kB\n");
  EXPECT_EQ(os::free_memory(root), 8000 * 1024);
  put("proc/self/cgroup", "4:memory:/docker/abc\n0::/batch/job\n");
  put("sys/fs/cgroup/batch/job/memory.max", "max\n");
  put("sys/fs/cgroup/batch/memory.max", "5000\n");
  put("sys/fs/cgroup/batch/memory.current", "4000\n");
  put("sys/fs/cgroup/batch/memory.stat", "anon 1000\ninactive_file 2000\nactive_file 1000\n");
  EXPECT_EQ(os::free_memory(root), 4000);
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "3000\n");
  put("sys/fs/cgroup/memory/memory.usage_in_bytes", "500\n");
  EXPECT_EQ(os::free_memory(root), 2500);
  fs::remove_all(root);
}

}  // namespace
}  // namespace voxmill
