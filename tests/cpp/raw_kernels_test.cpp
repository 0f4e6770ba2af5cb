// The dialect of raw kernels under NVRTC and Oclgrind. tests/python/test_kernels.py has the rest.
#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "backends/gpu/cuda/nvrtc.hpp"
#include "backends/gpu/gpu_device.hpp"
#include "backends/gpu/opencl/opencl.hpp"
#include "backends/gpu/raw_source.hpp"
#include "graph/node.hpp"
#include "runtime/kernels.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/filters/kernel.hpp"

namespace voxmill::test {
namespace {

using enum PixelType;

Kernel named(const std::string& name, std::vector<std::int64_t> block = {}) {
  std::stringstream text;
  text << std::ifstream(KERNEL_FOLDER "/../../../../tests/kernels.cl").rdbuf();
  return Kernel({text.str(), "kernels.cl"},
                {.name = name, .threads = 16, .block = std::move(block)});
}

Image ones(PixelType type, std::int64_t length) {
  const Buffer pixels = allocate_host(type, {1, 1, 1, length, 1});
  with_sample(type, [&]<class T>(T /*zero*/) { std::fill_n(pixels.data<T>(), length, T{1}); });
  return graph::stored({type, pixels.shape, "x"}, pixels);
}

// The first output of each kernel, with what its first sample must be.
std::vector<std::pair<Image, double>> every_call() {
  std::vector<std::pair<Image, double>> calls{
      {named("scale")({ones(int8, 40), -3})[0], -2},
      {named("cross")({ones(int16, 40), ones(int32, 3)}, {.shapes = {{"places", {80}}}})[0], 3},
      {named("box", {4, 8})({ones(uint8, 40)})[0], 9},
      {named("running")({ones(int64, 40)})[0], 1},
      {named("wide")({ones(uint64, 9), ones(uint64, 9), 2},
                     {.shapes = {{"rows", {72}}}, .items = 9})[0],
       5},
      {named("floats")({ones(float32, 40), 3})[0], 2.0F / 3},
      {named("reverse")({ones(int32, 40)})[0], 1}};
  for (const PixelType type : {uint32, int32, uint64, int64})
    calls.emplace_back(named("atomics")({ones(type, 40), ones(type, 7)}, {.items = 40})[0], 41);
  return calls;
}

const KernelCall& call_of(const Image& image) {
  return *std::get<KernelOutput>(image.node()->recipe).call;
}

std::string compile_for_cuda(const Image& image) {
  static const gpu::cuda::Nvrtc kNvrtc(13);
  return kNvrtc.compile(gpu::raw_source(*call_of(image).code, "prelude_cuda.cl"), 90);
}

TEST(RawKernels, CompileForCuda) {
  for (const auto& [image, first] : every_call()) EXPECT_FALSE(compile_for_cuda(image).empty());
}

TEST(RawKernels, HaveCudaErrorsAtTheUsersLine) {
  const Kernel broken({"KERNEL(k,\n OUT(u8, b)) {\n  b[0] = missing;\n}", "a\"b.py", 40});
  try {
    compile_for_cuda(broken({}, {.shapes = {{"b", {1}}}})[0]);
    FAIL();
  } catch (const DeviceError& error) {
    EXPECT_NE(std::string(error.what()).find("b.py(42)"), std::string::npos) << error.what();
  }
}

TEST(RawKernels, AreCleanUnderOclgrind) {
  const std::vector<gpu::Card>& cards = gpu::survey(Backend::opencl).cards;
  if (cards.empty() || !cards[0].name.starts_with("Oclgrind")) GTEST_SKIP() << "ctest runs this";
  static gpu::GpuDevice device({Backend::opencl, 0}, cards[0], gpu::opencl::open(0));
  for (const auto& [image, first] : every_call()) {
    std::vector<Buffer> inputs;
    for (const auto& node : image.node()->state().inputs) {
      const Buffer pixels = node->state().pixels.value();
      device.copy(pixels, inputs.emplace_back(device.allocate(pixels.type, pixels.shape)));
    }
    const Buffer output =
        runtime::run_kernel(device, call_of(image), {{}, image.info().shape}, inputs)[0];
    const Buffer result = allocate_host(output.type, output.shape);
    device.copy(output, result);
    const double value = with_sample(
        result.type, [&]<class T>(T /*zero*/) { return static_cast<double>(*result.data<T>()); });
    EXPECT_NEAR(value, first, 1e-6) << call_of(image).code->name;
  }
}

}  // namespace
}  // namespace voxmill::test
