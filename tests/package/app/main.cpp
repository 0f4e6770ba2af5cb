// A program outside the project, which sees only what is installed.
#include <array>
#include <cstdio>
#include <voxmill/filters/kernel.hpp>
#include <voxmill/voxmill.hpp>

int main() {
  std::array<std::uint8_t, 81> samples{};
  samples[40] = 7;
  const voxmill::Image spot = voxmill::asimage({.data = samples.data(), .shape = {9, 9}});
  const voxmill::Kernel twice(voxmill::embedded_kernel("twice.cl"));
  const voxmill::Image square = twice({voxmill::dilate(spot)})[0];
  std::printf("%g\n", voxmill::to_number(voxmill::statistics(square).sum));
}
