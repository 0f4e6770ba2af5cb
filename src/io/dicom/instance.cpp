#include "io/dicom/instance.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/format.hpp"

namespace voxmill::io::dicom {
namespace {

// Codecs count bytes in 32 bits.
constexpr std::int64_t kMostFrameBytes = 1 << 30;
// An even frame shrinks to almost nothing in JPEG-LS or JPEG 2000, so only larger ones are suspect.
constexpr std::int64_t kTrustedFrameBytes = 1 << 26;
constexpr std::int64_t kMostRleExpansion = 64;

std::int64_t count_of(const Fields& fields, Key key, double otherwise, std::int64_t most) {
  // Some writers mean "one" or "as usual" by 0.
  const double given = fields.number(key, 0);
  const double count = given == 0 ? otherwise : given;
  if (count < 1 || count > static_cast<double>(most) || count != std::floor(count)) {
    throw Fault(fmt::format("is damaged: its {} is {}, and must be from 1 to {}", key.keyword,
                            count, most));
  }
  return static_cast<std::int64_t>(count);
}

Colour colour_of(std::string_view name, std::int64_t samples, const Syntax& syntax) {
  if (samples == 1) {
    if (name.starts_with("PALETTE")) return Colour::palette;
    return name == "MONOCHROME1" ? Colour::inverted_grey : Colour::grey;
  }
  if (samples == 3) {
    // JPEG 2000 undoes its own transforms.
    if (name == "RGB" || name == "YBR_RCT" || name == "YBR_ICT" || name.empty()) return Colour::rgb;
    if (name == "YBR_FULL") return Colour::ybr;
    if (name == "YBR_FULL_422") return syntax.codec < Codec::rle ? Colour::ybr_422 : Colour::ybr;
  }
  throw Fault(fmt::format(
      "has {} samples a pixel, in colours that are not supported; grey, palettes, RGB, YBR_FULL, "
      "YBR_FULL_422, YBR_RCT and YBR_ICT are",
      samples));
}

void read_bits(const DataSet& data, Instance& image) {
  const Fields& fields = data.fields;
  const int bits = static_cast<int>(count_of(fields, "BitsAllocated", 0, 64));
  const bool is_whole = bits == 8 || bits == 16 || bits == 32 || bits == 64;
  if (data.has_floats ? bits != 32 && bits != 64 : !is_whole && bits != 1) {
    throw Fault(fmt::format("has samples of {} bits; 1, 8, 16, 32 and 64 are supported", bits));
  }
  image.bits_allocated = image.bits_stored = bits;
  if (data.has_floats) {
    image.type = bits == 32 ? PixelType::float32 : PixelType::float64;
  } else if (is_whole) {
    image.type = integer_type(bits / 8, fields.number("PixelRepresentation", 0) != 0);
    image.bits_stored = std::min(bits, static_cast<int>(count_of(fields, "BitsStored", bits, 64)));
    const int above = static_cast<int>(fields.number("HighBit", 0)) + 1;
    // A decoder gives the stored bits alone.
    if (image.syntax.codec <= Codec::rle && above <= bits) {
      image.low_bit = std::max(above - image.bits_stored, 0);
    }
  }
  if (image.syntax.has_big_endian_pixels) {
    image.swapped_bytes = std::max(size_of(image.type), data.has_words ? 2 : 1);
  }
}

void find_run(const DataSet& data, Instance& image) {
  const Extent& run = *data.pixels;
  if (image.colour == Colour::ybr_422 && run.size >= image.bytes_of_frames(image.frames) / 2 * 3) {
    image.colour = Colour::ybr;  // Decompressed by a program that kept the old name.
  }
  const std::int64_t needed = image.bytes_of_frames(image.frames);
  const std::int64_t room = image.syntax.codec == Codec::deflated
                                ? image.file->size() * kMostExpansion
                                : image.file->size() - run.offset;
  if (needed > std::min(run.size, room)) {
    throw Fault(fmt::format("is truncated or damaged: {}x{}x{} pixels need {} bytes, but it has {}",
                            image.frames, image.rows, image.columns, needed,
                            std::min(run.size, room)));
  }
  if (run.size > needed + 1 && run.size >= image.bytes_of_frames(image.frames + 1)) {
    throw Fault(fmt::format("is damaged: {}x{}x{} pixels need {} bytes, but it claims {}",
                            image.frames, image.rows, image.columns, needed, run.size));
  }
  image.offset = run.offset;
  image.deflated_from = data.deflated_from;
}

void find_fragments(const DataSet& data, Instance& image) {
  for (const Fragment& fragment : data.fragments) {
    if (image.fragments.empty() || std::ssize(data.fragments) == image.frames ||
        (image.frames > 1 && fragment.has_signature)) {
      image.fragments.emplace_back();
    }
    image.fragments.back().push_back(fragment);
  }
  if (std::ssize(image.fragments) != image.frames) {
    throw Fault(fmt::format("is damaged: it claims {} frames, but has {}", image.frames,
                            image.fragments.size()));
  }
  const Codec codec = image.syntax.codec;
  for (const std::vector<Extent>& frame : image.fragments) {
    const std::int64_t size = frame.back().end() - frame.front().offset;
    const std::int64_t most =
        codec == Codec::plain_frames ? size
        : codec == Codec::rle
            ? size * kMostRleExpansion
            : std::clamp(size * kMostExpansion, kTrustedFrameBytes, kMostFrameBytes);
    if (image.bytes_of_frames(1) > most || size > kMostFrameBytes) {
      throw Fault(
          fmt::format("is damaged or past the limits: {} bytes of {} data claim {}x{} pixels", size,
                      image.syntax.name, image.rows, image.columns));
    }
  }
}

}  // namespace

Instance::Instance(Member name, std::shared_ptr<const os::InputFile> opened, const DataSet& data)
    : member(std::move(name)), file(std::move(opened)), syntax(data.syntax) {
  const Fields& fields = data.fields;
  if (syntax.codec == Codec::unsupported) {
    throw Fault(fmt::format("is encoded in {}, which is not supported", syntax.name));
  }
  if (syntax.has_fragments() == data.pixels.has_value()) {
    throw Fault(
        fmt::format("is damaged: its pixel data is not laid out as {} data is", syntax.name));
  }
  frames = count_of(fields, "NumberOfFrames", 1, kMostFrames);
  rows = count_of(fields, "Rows", 0, 65535);
  columns = count_of(fields, "Columns", 0, 65535);
  samples = count_of(fields, "SamplesPerPixel", 1, 4);
  if (frames > 1 && fields.has("TotalPixelMatrixColumns")) {
    throw Fault("is a whole-slide image in tiles, which is not supported");
  }
  colour = colour_of(fields.text("PhotometricInterpretation"), samples, syntax);
  read_bits(data, *this);
  syntax.has_fragments() ? find_fragments(data, *this) : find_run(data, *this);
  is_planar =
      samples > 1 && colour != Colour::ybr_422 && fields.number("PlanarConfiguration", 0) == 1;
  const bool has_table = colour == Colour::palette || (samples == 1 && fields.has("LUTData"));
  if (((has_table || colour >= Colour::ybr) && bits_allocated > 16) ||
      (bits_allocated == 1 && (samples > 1 || syntax.codec == Codec::rle)) ||
      (colour == Colour::ybr_422 && columns % 2 != 0)) {
    throw Fault(fmt::format("has {} {} columns of {}-bit samples, which do not suit its colours",
                            columns, syntax.name, bits_allocated));
  }
  if (has_table) table = read_table(fields, colour == Colour::palette, is_signed(type));
}

double Instance::least() const { return is_signed(type) ? -std::ldexp(1, bits_stored - 1) : 0; }

double Instance::most() const { return least() + std::ldexp(1, bits_stored) - 1; }

}  // namespace voxmill::io::dicom
