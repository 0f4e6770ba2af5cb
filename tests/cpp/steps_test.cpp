// Several steps of a stencil in one pass.
#include "backends/cpu/cpu.hpp"
#include "backends/gpu/gpu.hpp"
#include "backends/gpu/gpu_device.hpp"
#include "backends/gpu/opencl/opencl.hpp"
#include "passes.hpp"

namespace voxmill::test {
namespace {

using enum PixelType;

Pass stepping(int steps, Border border, const Shape& shape, int along_z,
              Layout layout = Layout::dense) {
  const auto at = [](int z, int y, int x) { return expr::input(0, uint16, {0, z, y, x, 0}); };
  const expr::Value value =
      at(-along_z, 1, 0) * 3 + at(along_z, 0, -1) - at(0, -1, 1) + expr::input(1, uint16);
  return make_pass(pattern::Stencil{border, steps}, compile(value),
                   {noise(uint16, shape, layout), noise(uint16, shape, Layout::reversed)});
}

TEST(Steps, TakeAnyLayoutAndPartOnTheCpu) {
  for (std::size_t turn = 0; turn < 12; ++turn) {
    Pass pass = stepping(2 + static_cast<int>(turn % 5), kBorders[turn % 4], {2, 5, 7, 9, 2},
                         turn % 3 == 0 ? 0 : 1, pick(kLayouts, turn));
    if (turn >= 6) shrink(pass);
    expect_exact(pass, [](const auto& check) { check(cpu::device()); });
  }
}

// As a GPU, so that it gets the unrolled turns that only those do.
TEST(Steps, AreCleanUnderOclgrind) {
  const std::vector<gpu::Card>& cards = gpu::survey(Backend::opencl).cards;
  if (cards.empty() || !cards[0].name.starts_with("Oclgrind")) GTEST_SKIP() << "ctest runs this";
  gpu::Card card = cards[0];
  card.is_gpu = true;
  static gpu::GpuDevice device({Backend::opencl, 0}, card, gpu::opencl::open(0));
  for (const Pass& pass : {stepping(1, Border::reflect, {1, 8, 3, 48, 1}, 1),
                           stepping(3, Border::mirror, {1, 3, 5, 9, 1}, 1),
                           stepping(4, Border::wrap, {1, 1, 4, 9, 1}, 0)}) {
    expect_exact(pass, [](const auto& check) { check(device); });
  }
}

}  // namespace
}  // namespace voxmill::test
