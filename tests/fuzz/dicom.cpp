#include "read_bytes.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    read_bytes(data, size, "fuzz.dcm");
  } catch (const voxmill::ValueError&) {
    return 0;  // The file has several series or uneven slices, and needs an option.
  }
  return 0;
}
