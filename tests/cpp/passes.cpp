#include "passes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <utility>

#include "backends/cpu/cpu.hpp"
#include "backends/gpu/gpu.hpp"
#include "core/os.hpp"

namespace voxmill::test {
namespace {

/// The memory that `view` reaches into, from its start, as one row.
Buffer backing_of(const Buffer& view) {
  std::int64_t length = view.offset + 1;
  for (const Axis axis : kAllAxes) {
    length += std::max<std::int64_t>(0, view.strides[axis] * (view.shape[axis] - 1));
  }
  const Shape shape{1, 1, 1, length, 1};
  return {view.memory, view.place, view.type, shape, dense_strides(shape)};
}

void upload(Device& device, Buffer& input) {
  const Buffer backing = backing_of(input);
  const Buffer copy = device.allocate(backing.type, backing.shape);
  device.copy(backing, copy);
  input.memory = copy.memory;
  input.place = copy.place;
  input.offset += copy.offset;
}

/// Most passes need a kernel of their own, and compiling them all is for `make test-all`.
bool takes_gpu_turn() {
  constexpr int kOneIn = 23;
  static const testing::TestInfo* test = nullptr;
  static int turn = 0;
  const testing::TestInfo* current = testing::UnitTest::GetInstance()->current_test_info();
  turn = std::exchange(test, current) == current ? turn + 1 : 0;
  return turn % kOneIn == 0 || is_exhaustive();
}

bool is_nan(PixelType type, Bits bits) {
  return apply(expr::Op::equal, PixelType::boolean, type, bits, bits) == 0;
}

}  // namespace

bool is_exhaustive() { return os::environment("VOXMILL_EXHAUSTIVE").has_value(); }

void each_device(const std::function<void(Device&)>& function) {
  std::vector<std::string> targets = cpu::simd_targets();
  std::ranges::reverse(targets);  // The fastest stays chosen.
  for (const std::string& target : targets) {
    SCOPED_TRACE("cpu with " + target);
    cpu::use_simd(target);
    function(cpu::device());
  }
  if (!takes_gpu_turn()) return;
  for (const Backend backend : {Backend::cuda, Backend::opencl}) {
    const std::vector<gpu::Card>& cards = gpu::survey(backend).cards;
    for (int number = 0; number < std::ssize(cards); ++number) {
      const Place place{backend, number};
      const bool is_wanted =
          os::environment("VOXMILL_DEVICE").value_or(to_text(place)) == to_text(place);
      if (!cards[number].fault.empty() || !is_wanted) continue;
      SCOPED_TRACE(to_text(place));
      function(gpu::device(place));
    }
  }
}

Buffer generated(PixelType type, const Shape& shape,
                 const std::function<Bits(const Index&)>& sample, Layout layout) {
  std::array<Axis, kAxisCount> fastest_first{kC, kX, kY, kZ, kT};
  if (layout == Layout::transposed) fastest_first = kAllAxes;
  if (layout == Layout::planar) fastest_first = {kX, kY, kZ, kT, kC};
  Index strides{};
  std::int64_t offset = 0;
  std::int64_t length = layout == Layout::stepped ? 3 : 1;
  for (const Axis axis : fastest_first) {
    const int margin = layout == Layout::cropped && axis != kC ? 1 : 0;
    strides[axis] = layout == Layout::reversed ? -length : length;
    offset += (layout == Layout::reversed ? shape[axis] - 1 : margin) * length;
    length *= shape[axis] + margin;
  }
  Buffer buffer{allocate_host(type, {1, 1, 1, length, 1}).memory, {}, type, shape, strides, offset};
  std::memset(buffer.memory.get(), 1, length * size_of(type));
  each_position({{}, shape}, [&](const Index& at) {
    const Bits bits = sample(at);
    std::memcpy(buffer.address(at), &bits, size_of(type));
  });
  return buffer;
}

Buffer noise(PixelType type, const Shape& shape, Layout layout) {
  std::mt19937_64 random(sample_count(shape) + static_cast<int>(layout));
  const auto sample = [&](const Index& /*at*/) -> Bits {
    if (type == PixelType::boolean) return random() % 2;
    if (!is_float(type)) return random();
    return expr::sample_bits(type, static_cast<long double>(random()) * 0x1p-63 * 1000 - 1000);
  };
  return generated(type, shape, sample, layout);
}

Buffer broadcast(Buffer buffer, const Shape& shape) {
  for (const Axis axis : kAllAxes) {
    if (buffer.shape[axis] == 1) buffer.strides[axis] = 0;
  }
  buffer.shape = shape;
  return buffer;
}

Pass make_pass(const pattern::Pattern& pattern, const expr::Program& load,
               const std::vector<Buffer>& inputs) {
  Pass pass{pattern, {{}, inputs[0].shape}, {load, inputs}};
  if (is_window(pattern)) pass.store.program = expr::identity(load.type());
  pass.output.type = load.type();
  pass.output.shape = pass.domain.shape;
  return pass;
}

void shrink(Pass& pass) {
  for (const Axis axis : {kT, kZ, kY, kX}) {
    if (pass.domain.shape[axis] < 4) continue;
    pass.offset[axis] = 2;
    pass.output.shape[axis] = pass.domain.shape[axis] - 3;
  }
}

void expect_exact(const Pass& pass, const Devices& devices) {
  SCOPED_TRACE(fmt::format("{} of {} from {} with strides {}", pass.output.shape, pass.domain.shape,
                           pass.offset,
                           pass.load.inputs.empty() ? Index{} : pass.load.inputs[0].strides));
  const std::vector<Bits> expected = reference(pass);
  const PixelType type = pass.output.type;
  devices([&](Device& device) {
    if (const auto* lines = std::get_if<pattern::Lines>(&pass.pattern)) {
      const bool single = lines->terms.size() == 1 &&
                          std::ranges::count_if(lines->terms[0], &pattern::Window::active) == 1;
      if (!single && !device.fuses(*lines, pass.domain.shape)) return;
    }
    // The pool may hand back the right answer from the run before.
    const Buffer output = allocate_host(type, pass.output.shape);
    std::memset(output.address(), 0x5a, output.bytes());
    Pass there = pass;
    for (Buffer& input : there.load.inputs) upload(device, input);
    for (Buffer& input : there.store.inputs) upload(device, input);
    for (Table& table : there.tables) upload(device, table.buffer);
    there.output = device.allocate(type, output.shape);
    device.copy(output, there.output);
    device.run(there);
    device.copy(there.output, output);
    const int size = size_of(type);
    const std::byte* samples = output.address();
    for (std::size_t i = 0; i < expected.size(); ++i) {
      Bits actual = 0;
      std::memcpy(&actual, samples + i * size, size);
      if (actual == expected[i] || (is_nan(type, actual) && is_nan(type, expected[i]))) continue;
      FAIL() << fmt::format("{} sample {} is {:#x}, not {:#x}", name_of(type), i, actual,
                            expected[i]);
    }
  });
}

}  // namespace voxmill::test
