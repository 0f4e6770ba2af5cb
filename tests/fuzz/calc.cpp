// Any text must give an image or an `Error`.
#include "voxmill/voxmill.hpp"

namespace vm = voxmill;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::array<std::int16_t, 4> kSamples{-32768, 0, 3, 32767};
  static const vm::Image kImage =
      vm::asimage({.data = kSamples.data(), .type = vm::PixelType::int16, .shape = {4}});

  const vm::Use host("cpu");
  try {
    vm::copy_pixels(vm::calc(std::string(data, data + size), {{"a", kImage}}));
  } catch (const vm::Error&) {
    return 0;
  }
  return 0;
}
