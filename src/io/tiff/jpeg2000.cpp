#include <algorithm>
#include <cstring>

#include "io/openjpeg.hpp"
#include "io/tiff/codecs.hpp"
#include "io/tiff/samples.hpp"

namespace voxmill::io::tiff {
namespace {

// A tile at the edge may be coded without its padding, and the last strip with some.
bool fits(const opj_image_t& image, const Page& page) {
  if (image.numcomps != page.block[kC] || image.x0 != 0 || image.y0 != 0) return false;
  const auto is_narrow = [&](const opj_image_comp_t& component) {
    return static_cast<int>(component.prec) <= 8 * size_of(page.type);
  };
  return image.x1 <= page.block[kX] && image.y1 <= page.block[kY] &&
         std::all_of(image.comps, image.comps + image.numcomps, is_narrow);
}

}  // namespace

bool decode_jpeg2000(std::span<const std::byte> packed, const Page& page, const Buffer& pixels) {
  if (is_float(page.type) || size_of(page.type) > 4) return false;
  Jpeg2000 decoder(packed, OPJ_DPARAMETERS_IGNORE_PCLR_CMAP_CDEF_FLAG);
  const opj_image_t* const image = decoder.image();
  if (image == nullptr || !fits(*image, page) || !decoder.decode()) return false;

  const Shape filled{1, 1, std::min<std::int64_t>(image->y1, pixels.shape[kY]), image->x1,
                     pixels.shape[kC]};
  for (const Axis axis : {kY, kX}) {
    const std::int64_t last = (page.shape[axis] - 1) % page.block[axis] + 1;
    if (filled[axis] != pixels.shape[axis] && !(page.is_tiled && filled[axis] == last))
      return false;
  }
  if (filled != pixels.shape) std::memset(pixels.address(), 0, pixels.bytes());
  decoder.copy_to(pixels.crop({{}, filled}));
  const bool is_ycbcr = page.ycbcr || image->color_space == OPJ_CLRSPC_SYCC ||
                        image->comps[image->numcomps / 2].dx > 1;
  if (is_ycbcr && filled[kC] == 3 && page.type == PixelType::uint8) {
    to_rgb({}, pixels.data<std::uint8_t>(), pixels);
  }
  return true;
}

}  // namespace voxmill::io::tiff
