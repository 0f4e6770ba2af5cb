// Describes the texture of a made-up picture with the raw kernels of kernel.cl, on any device.
#include <cstdint>
#include <iostream>
#include <vector>

#include "voxmill/filters/asimage.hpp"
#include "voxmill/filters/kernel.hpp"
#include "voxmill/runtime/compute.hpp"

int main() try {
  constexpr std::int64_t kSide = 300;
  std::vector<std::uint8_t> pixels;
  for (int y = 0; y < kSide; ++y) {
    for (int x = 0; x < kSide; ++x) pixels.push_back(static_cast<std::uint8_t>(x * y / 16));
  }
  const voxmill::Image image = voxmill::asimage({.data = pixels.data(), .shape = {kSide, kSide}});

  const voxmill::KernelSource source = voxmill::embedded_kernel("kernel.cl");
  const voxmill::Kernel pattern(source, {.name = "pattern", .halo = {1}});
  const voxmill::Kernel count(source, {.name = "count"});

  const voxmill::Image codes = pattern({image, 2})[0];
  const voxmill::Image counts = count({codes}, {.shapes = {{"counts", {256}}}, .blocks = 64})[0];

  const voxmill::Buffer table = voxmill::copy_pixels(counts);
  for (int code = 0; code < 256; ++code) {
    const std::uint64_t times = table.data<std::uint64_t>()[code];
    if (times >= 1000) std::cout << "code " << code << ": " << times << " pixels\n";
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
