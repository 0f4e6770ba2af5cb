// What only the CPU back end has.
#include "backends/cpu/cpu.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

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

// Large outputs are written past the caches. The reference is too slow for them, so each filter is
// one that leaves the image as it is.
TEST(Cpu, StreamsLargeOutputs) {
  constexpr PixelType kType = PixelType::float64;
  for (const std::int64_t width : {512, 515}) {
    const Buffer image = allocate_host(kType, {1, 65, 64, width, 1});
    std::iota(image.data<double>(), image.data<double>() + sample_count(image.shape), 1);
    pattern::Lines lines{.type = kType, .terms = {{}}};
    lines.terms[0][kZ] = {1, {0, 1, 0}};
    for (const pattern::Pattern& pattern :
         std::vector<pattern::Pattern>{pattern::Stencil{}, lines}) {
      for (const std::string& target : cpu::simd_targets()) {
        cpu::use_simd(target);
        Pass pass = make_pass(pattern, expr::identity(kType), {image});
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
