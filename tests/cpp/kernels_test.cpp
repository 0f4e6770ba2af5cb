// The GPU's kernel files, through each compiler.
#include <fmt/format.h>

#include <cstring>
#include <filesystem>

#include "backends/gpu/cuda/nvrtc.hpp"
#include "backends/gpu/gpu.hpp"
#include "backends/gpu/gpu_device.hpp"
#include "backends/gpu/opencl/opencl.hpp"
#include "backends/gpu/source.hpp"
#include "examples.hpp"
#include "samples.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::test {
namespace {

using enum PixelType;
using expr::input;

Pass two_terms() {
  pattern::Lines lines = correlation(float32, {0, 2, 2, 2}, Border::nearest);
  lines.terms.push_back(windows({0, 1, 1, 1}, true));
  // An even window and an odd one.
  lines.terms[1][kX].weights = {0.25, 0.5, 0.25};
  lines.terms[1][kZ].weights = {-0.5, 0, 0.5};
  Pass pass = plain(lines, {1, 4, 5, 9, 1});
  pass.store = {compile(input(0, float32) - input(1, float32) > input(2, float32)),
                {noise(float32, pass.output.shape)}};
  pass.output.type = boolean;
  return pass;
}

std::vector<Pass> pattern_samples() {
  const Shape volume{1, 4, 5, 70, 1};
  const Shape line{1, 1, 1, 9001, 1};
  const expr::Value word = input(0, uint16);
  const std::vector kinds{pattern::Fold::Kind::sum, pattern::Fold::Kind::max};
  return {
      make_pass(pattern::Stencil{}, compile(convert(word, float32) * 3), {noise(uint16, line)}),
      make_pass(pattern::Stencil{}, compile(word + 1), {noise(uint16, volume, Layout::reversed)}),
      make_pass(pattern::Stencil{}, compile(word + 1),
                {noise(uint16, {1, 17, 18, 70, 1}, Layout::transposed)}),
      make_pass(pattern::Stencil{Border::mirror, 3},
                compile(word - input(0, uint16, {0, 1, -1, 1, 0})),
                {noise(uint16, {1, 4, 5, 9, 1})}),
      make_pass(pattern::Stencil{Border::reflect},
                compile(word - input(0, uint16, {0, 1, -1, 1, 0})),
                {noise(uint16, {1, 9, 5, 7, 2})}),
      plain(correlation(float64, {0, 1, 2, 1}, Border::constant), volume),
      plain(maximum(uint16, {0, 2, 1, 3}, Border::nearest), volume),
      two_terms(),
      plain(correlation(float32, {0, 0, 0, 70}, Border::mirror), volume),
      plain(correlation(float32, {0, 0, 3, 0}, Border::wrap), volume),
      plain(maximum(uint8, {0, 0, 0, 300}, Border::constant), {1, 1, 2, 700, 1}),
      plain(maximum(uint32, {0, 0, 1, 0}, Border::reflect), volume),
      plain(median(uint16, {0, 1, 1, 1}, Border::nearest), volume),
      plain(median(uint32, {0, 0, 1, 1}, Border::constant), volume),
      plain(median(uint8, {0, 0, 2, 1}, Border::wrap), volume),
      plain(median(uint8, {0, 2, 2, 3}, Border::mirror), {1, 2, 3, 5, 1}),
      make_pass(pattern::Scan{}, expr::identity(int64), {noise(int64, line)}),
      tabled(make_pass(pattern::Fold{"zyx", kinds}, compile(std::array{word, word}),
                       {noise(uint16, line)}),
             "zyx", 2),
      counting(word, noise(uint16, volume), "yx", 4000),
      counting(word, noise(uint16, line), "yx", 65536),
      counting(word, noise(uint16, volume), "zyx", 1 << 20),
  };
}

const Samples kSamples(&pattern_samples);

std::vector<Pass> every_kind_of_pass() {
  std::vector<Pass> passes;
  for (const Samples::Make make : Samples::all()) std::ranges::move(make(), back_inserter(passes));
  return passes;
}

// An H100 that compiles kernels and runs none.
class Compiler final : public gpu::Driver {
 public:
  gpu::Limits limits() const override { return {132, 1024, 227 << 10}; }
  std::string_view prelude() const override { return "prelude_cuda.cl"; }
  std::string identity() const override { return nvrtc_.identity(); }
  Built build(const std::string& source, const gpu::Blocks& /*grid*/) override {
    sources += source;
    return {this, nvrtc_.compile(source, 90)};
  }
  Kernel load(const std::string& /*binary*/, const gpu::Blocks& /*grid*/) override {
    throw DeviceError("compile it again");
  }
  void launch(Queue /*queue*/, Kernel /*kernel*/, const gpu::Blocks& /*grid*/,
              std::span<void* const> /*memories*/, std::string_view /*arguments*/) override {}
  void* acquire(std::size_t /*bytes*/) override { return this; }
  void release(void* /*memory*/) override {}
  std::optional<std::int64_t> free_memory() override { return std::nullopt; }
  void* pin(std::size_t bytes) override { return pinned_.emplace_back(bytes).data(); }
  Queue add_queue() override { return this; }
  void copy(Queue /*queue*/, const Buffer& /*from*/, const Buffer& to) override {
    if (to.place.is_host()) std::memset(to.address(), 0, to.bytes());
  }
  void start_copy(Queue /*queue*/, const Buffer& /*from*/, const Buffer& /*to*/,
                  Event& /*done*/) override {}
  void wait(Event /*event*/) override {}
  void clear(Queue /*queue*/, const Buffer& /*buffer*/) override {}
  void synchronize(Queue /*queue*/) override {}

  std::string sources;

 private:
  gpu::cuda::Nvrtc nvrtc_{13};
  std::vector<std::vector<std::byte>> pinned_;
};

TEST(Cuda, CompilesEveryKernelFileWithNarrowAndWidePositions) {
  gpu::GpuDevice device({Backend::cuda, 0}, {.memory = 1 << 30}, std::make_unique<Compiler>());
  std::string& sources = static_cast<Compiler&>(device.driver()).sources;
  for (const std::int64_t offset : {std::int64_t{0}, std::int64_t{1} << 33}) {
    for (Pass& pass : every_kind_of_pass()) {
      pass.output.offset += offset;
      pass.output.strides = dense_strides(pass.output.shape);
      device.run(pass);
    }
    EXPECT_EQ(sources.find("#define POSITION i64") != std::string::npos, offset > 0);
  }
  // A kernel that touches no operand of its pass is compiled only once.
  for (const auto& file : std::filesystem::directory_iterator(KERNEL_FOLDER)) {
    const std::string name = file.path().filename();
    EXPECT_EQ(sources.find(gpu::kernel_file(name)) != std::string::npos,
              name != "prelude_opencl.cl" && !name.starts_with("raw_"))
        << name;
  }
}

TEST(Gpu, WidensPositionsForAStoredInputThatOutgrowsTheDomain) {
  Pass pass = plain(maximum(uint8, {0, 0, 0, 1}, Border::nearest), {1, 2, 1, 8, 1});
  pass.output.shape[kZ] = 16;
  pass.store.inputs = {noise(uint8, pass.output.shape)};
  pass.store.inputs[0].strides[kZ] = 1 << 28;
  gpu::Launch launch(pass, {}, uint32);
  launch.dimensions = {launch.dimension(kZ), launch.dimension(kX)};
  EXPECT_NE(launch.source("prelude_cuda.cl").find("#define POSITION i64"), std::string::npos);
}

TEST(Gpu, KeepsSmallTablesButNotManyLargeOnes) {
  gpu::GpuDevice device({Backend::cuda, 0}, {.memory = 1 << 30}, std::make_unique<Compiler>());
  for (const std::int64_t bytes : {1 << 10, 10 << 20}) {
    int made = 0;
    for (const char* name : {"one", "other", "one"}) {
      device.remembered(name + std::to_string(bytes), [&] {
        ++made;
        return device.allocate(uint8, {1, 1, 1, bytes, 1});
      });
    }
    EXPECT_EQ(made, bytes < 1 << 20 ? 2 : 3);
  }
}

// Tests are listed once every file has added its samples.
class Kernels : public testing::TestWithParam<Pass> {};

TEST_P(Kernels, GiveTheRightBits) { expect_exact(GetParam()); }

// Oclgrind does not promise exact division, so the list of devices has it as off.
TEST_P(Kernels, AreCleanUnderOclgrind) {
  const std::vector<gpu::Card>& cards = gpu::survey(Backend::opencl).cards;
  if (cards.empty() || !cards[0].name.starts_with("Oclgrind")) GTEST_SKIP() << "ctest runs this";
  static gpu::GpuDevice device({Backend::opencl, 0}, cards[0], gpu::opencl::open(0));
  expect_exact(GetParam(), [](const auto& check) { check(device); });
}

std::string name_of_sample(const testing::TestParamInfo<Pass>& sample) {
  const pattern::Operator* given = pattern::operator_of(sample.param.pattern);
  const std::string words = given != nullptr ? given->describe() : "pattern";
  return fmt::format("{}_{}",
                     words.substr(0, words.find_first_not_of("abcdefghijklmnopqrstuvwxyz")),
                     sample.index);
}

INSTANTIATE_TEST_SUITE_P(Every, Kernels, testing::ValuesIn(every_kind_of_pass()), name_of_sample);

}  // namespace
}  // namespace voxmill::test
