// A program outside the project, which sees only what is installed.
#include <array>
#include <cstdio>
#include <voxmill/voxmill.hpp>

int main() {
  std::array<std::uint8_t, 81> samples{};
  samples[40] = 7;
  const voxmill::Image spot = voxmill::asimage({.data = samples.data(), .shape = {9, 9}});
  const voxmill::Image square = voxmill::dilate(spot);
  std::printf("%g\n", voxmill::to_number(voxmill::statistics(square).sum));
}
