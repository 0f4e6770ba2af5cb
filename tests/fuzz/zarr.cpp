// The input is a store: a group's metadata, an array's and one chunk, parted by zero bytes.
#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string_view>

#include "voxmill/voxmill.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::filesystem::path store = "fuzz.zarr";
  std::filesystem::remove_all(store);
  std::filesystem::create_directories(store / "0");
  std::string_view rest(reinterpret_cast<const char*>(data), size);
  const bool is_v2 = rest.find("node_type") == std::string_view::npos;
  if (is_v2) std::ofstream(store / ".zgroup") << R"({"zarr_format": 2})";
  for (const char* name : {is_v2 ? ".zattrs" : "zarr.json", is_v2 ? "0/.zarray" : "0/zarr.json"}) {
    const std::string_view text = rest.substr(0, rest.find('\0'));
    std::ofstream(store / name) << text;
    rest.remove_prefix(std::min(text.size() + 1, rest.size()));
  }
  std::ofstream(store / (is_v2 ? "0/0.0" : "0/c.0.0"), std::ios::binary) << rest;

  const voxmill::Use host("cpu");
  try {
    const voxmill::Image image = voxmill::read(store);
    // Missing chunks are no fault, so a few bytes may describe an image of any size.
    const std::vector<voxmill::Subscript> corner(image.shape().size(), voxmill::Range{0, 4});
    voxmill::copy_pixels(voxmill::slice(image, corner));
  } catch (const voxmill::FileError&) {
    return 0;
  } catch (const voxmill::ValueError&) {
    return 0;  // An array may need `axes`.
  }
  return 0;
}
