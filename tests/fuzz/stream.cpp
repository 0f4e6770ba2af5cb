#include "io/samples.hpp"
#include "read_bytes.hpp"

// The first byte chooses the packing of the 3x4x5 samples that follow.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace voxmill;
  if (size == 0) return 0;
  std::filesystem::remove("fuzz.stream");
  os::OutputFile output("fuzz.stream");
  output.append(std::as_bytes(std::span(data, size)));
  output.commit();
  const Use host("cpu");
  try {
    copy_pixels(
        io::read_samples({.type = PixelType::int16, .shape = {1, 3, 4, 5, 1}, .axes = "zyx"},
                         {.packing = static_cast<io::Packing>(data[0] % 4)},
                         {{std::make_shared<os::InputFile>("fuzz.stream"), 1}}));
  } catch (const FileError&) {
    return 0;
  }
  return 0;
}
