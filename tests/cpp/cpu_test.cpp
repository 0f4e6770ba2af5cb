// What only the CPU back end has.
#include "backends/cpu/cpu.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/os.hpp"
#include "passes.hpp"
#include "voxmill/core/error.hpp"

#ifdef __SSE__
#include <pmmintrin.h>
#endif

namespace voxmill::test {
namespace {

TEST(Cpu, NamesItsInstructionSet) {
  for (const std::string& target : cpu::simd_targets()) {
    cpu::use_simd(target);
    EXPECT_TRUE(cpu::description().ends_with(target));
  }
  EXPECT_THROW(cpu::use_simd("mmx"), ValueError);
  cpu::use_simd(cpu::simd_targets().front());
}

#ifdef __SSE__
TEST(Cpu, KeepsDenormalsWhenTheCallerFlushesThem) {
  const Shape shape{1, 1, 1, 1 << 20, 1};
  const Buffer tiny =
      broadcast(generated(PixelType::float32, kOneSample, [](const Index&) { return 3; }), shape);
  const expr::Value a = expr::input(0, tiny.type);
  Pass pass = make_pass(pattern::Stencil{}, compile(a + a), {tiny});
  pass.output = allocate_host(tiny.type, shape);
  const unsigned before = _mm_getcsr();
  const unsigned flushing = _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON;
  _mm_setcsr(before | flushing);
  cpu::device().run(pass);
  const unsigned after = _mm_getcsr();
  _mm_setcsr(before);
  EXPECT_EQ(after & flushing, flushing);
  const auto* bits = pass.output.data<std::uint32_t>();
  EXPECT_EQ(std::count(bits, bits + shape[kX], 6), shape[kX]);
}
#endif

// Other machines cut the work into other tiles.
TEST(Cpu, GivesTheSameForAnyNumberOfThreads) {
  const Buffer image = noise(PixelType::float32, {1, 40, 150, 300, 1});
  pattern::Lines lines{.terms = {{}}};
  for (const Axis axis : {kZ, kY, kX}) lines.terms[0][axis] = {3, {1, 2, 3, 4, 5, 6, 7}};
  const expr::Value sample = expr::input(0, image.type);
  const pattern::Rank median{PixelType::uint32, {0, 1, 1, 1, 0}, 13};
  for (Pass pass : {make_pass(lines, compile(sample), {image}),
                    make_pass(median, compile(reinterpret(sample, median.type)), {image})}) {
    const auto run_on = [&](int threads) {
      pass.output = allocate_host(pass.output.type, image.shape);
      const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
      tbb::task_arena(threads).execute([&] { cpu::device().run(pass); });
      return pass.output;
    };
    const Buffer alone = run_on(1);
    EXPECT_EQ(std::memcmp(alone.address(), run_on(16).address(), image.bytes()), 0);
  }
}

// Kernels read whole vectors, which must never take them past an input's memory.
TEST(Cpu, ReadsNothingBeyondItsInput) {
  const std::int64_t page = sysconf(_SC_PAGESIZE);
  auto* pages = static_cast<std::byte*>(os::map_pages(3 * page));
  const std::shared_ptr<void> memory(pages + page,
                                     [=](void*) { os::unmap_pages(pages, 3 * page); });
  for (std::byte* guard : {pages, pages + 2 * page}) ASSERT_EQ(mprotect(guard, page, PROT_NONE), 0);
  const PixelType type = PixelType::uint8;
  std::memset(memory.get(), 7, page);
  const Shape shape{1, 3, 5, 201, 1};
  const expr::Value sum =
      expr::input(0, type, {0, 0, 0, -1, 0}) + expr::input(0, type, {0, 0, 1, 1, 0});
  for (const std::int64_t offset : {std::int64_t{0}, page - sample_count(shape)}) {
    Pass map = make_pass(pattern::Stencil{}, compile(sum),
                         {{memory, {}, type, shape, dense_strides(shape), offset}});
    Pass rank =
        make_pass(pattern::Rank{type, {0, 1, 1, 1, 0}, 13}, expr::identity(type), map.load.inputs);
    for (Pass* pass : {&map, &rank}) {
      pass->output = allocate_host(type, shape);
      cpu::device().run(*pass);
      EXPECT_EQ(bits_at(pass->output, {0, 2, 4, 200, 0}), pass == &map ? 14 : 7);
    }
  }
}

// Large outputs are written past the caches. The reference is too slow for them, so each filter is
// one that leaves the image as it is.
TEST(Cpu, StreamsLargeOutputs) {
  constexpr PixelType kType = PixelType::float64;
  for (const std::int64_t width : {512, 515}) {
    const Buffer image = allocate_host(kType, {1, 65, 64, width, 1});
    std::iota(image.data<double>(), image.data<double>() + sample_count(image.shape), 1);
    pattern::Lines lines{.type = kType, .terms = {{}}};
    lines.terms[0][kZ] = {1, {0, 1, 0}};
    const expr::Value same = expr::input(0, kType) * expr::parameter(kType, 1);
    for (Pass pass : {make_pass(pattern::Stencil{}, expr::identity(kType), {image}),
                      make_pass(pattern::Stencil{}, compile(same), {image}),
                      make_pass(lines, compile(same), {image})}) {
      for (const std::string& target : cpu::simd_targets()) {
        cpu::use_simd(target);

        pass.output = allocate_host(kType, image.shape);
        std::memset(pass.output.address(), 0, image.bytes());
        cpu::device().run(pass);
        EXPECT_EQ(std::memcmp(pass.output.address(), image.address(), image.bytes()), 0) << target;
      }
    }
  }
  cpu::use_simd(cpu::simd_targets().front());
}

}  // namespace
}  // namespace voxmill::test
