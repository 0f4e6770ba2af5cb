// Filters of your own, as generic lambdas. They run on every device, and need no compiler but this.
#include "voxmill/filters/stencil.hpp"

#include <cstdio>
#include <exception>
#include <vector>

#include "voxmill/voxmill.hpp"

namespace vm = voxmill;

namespace {

double number_in(const vm::Image& image) {
  return *vm::read_pixels(vm::astype(image, vm::PixelType::float64)).data<double>();
}

void run() {
  std::vector<float> zeros(std::size_t{129} * 129);
  const vm::Image blank = vm::asimage({zeros.data(), vm::PixelType::float32, {129, 129}});

  // A tuple gives several images.
  const auto [point, distance, ramp] = vm::stencil([](auto u) {
    const vm::Image y = u.coordinates()[0] - 64;
    const vm::Image x = u.coordinates()[1] - 64;
    return std::tuple{where((y == 0) & (x == 0), 1, u(0, 0)), x * x, 0.3 * y + 0.4 * x};
  })(blank);

  const auto heat = vm::stencil([](auto u, double dt) {
    return u(0, 0) + dt * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1) - 4 * u(0, 0));
  });
  const vm::Image warm = vm::iterate(heat, 100, point, 0.2);
  std::printf("variance %.1f\n", number_in(vm::statistics(warm * distance).sum));

  // An array gives channels.
  const auto gradient = vm::stencil(
      [](auto u) {
        return std::array{(u(1, 0) - u(-1, 0)) / 2, (u(0, 1) - u(0, -1)) / 2};
      },
      {.mode = vm::Border::mirror});
  const auto length =
      vm::stencil([](auto v) { return hypot(v.channels()[0](), v.channels()[1]()); });
  std::printf("steepest slope %.1f\n", number_in(vm::statistics(length(gradient(ramp))).max));
}

}  // namespace

int main() try { run(); } catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
