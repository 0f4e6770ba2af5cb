#include "io/dicom/decode.hpp"

#include <fmt/format.h>
#include <jpeglib.h>
// This needs the other first.
#include <jerror.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <cmath>

#include "io/dicom/jpeg.hpp"
#include "io/dicom/module/decoders.hpp"
#include "io/module.hpp"
#include "io/openjpeg.hpp"

namespace voxmill::io::dicom {
namespace {

[[noreturn]] void undecodable(const Instance& image) {
  throw Fault(fmt::format("is damaged: its {} pixels cannot be decoded", image.syntax.name));
}

/// A segment holds one byte of one sample of every pixel, the most significant first, as PackBits.
void decode_rle(const Instance& image, std::string_view bytes, const Buffer& pixels) {
  const std::size_t size = size_of(image.type);
  const std::size_t segments = size * image.samples;
  if (segments > 15 || number_at<std::uint32_t>(bytes) != segments) undecodable(image);
  for (std::size_t k = 0; k < segments; ++k) {
    std::size_t at = number_at<std::uint32_t>(bytes, 4 + 4 * k);
    const std::size_t end =
        k + 1 < segments ? number_at<std::uint32_t>(bytes, 8 + 4 * k) : bytes.size();
    if (at < 64 || end > bytes.size()) undecodable(image);
    char* const plane = pixels.data<char>() + k / size * size + size - 1 - k % size;
    const std::size_t total = image.rows * image.columns;
    for (std::size_t done = 0; done < total;) {
      if (at >= end) undecodable(image);
      const int code = static_cast<unsigned char>(bytes[at++]);
      if (code == 128) continue;
      const bool is_literal = code < 128;
      const std::size_t count =
          std::min<std::size_t>(is_literal ? code + 1 : 257 - code, total - done);
      const char* const from = bytes.data() + at;
      at += is_literal ? count : 1;
      if (at > end) undecodable(image);
      char* const to = plane + done * segments;
      const std::size_t stride = is_literal ? 1 : 0;
      for (std::size_t n = 0; n < count; ++n) to[n * segments] = from[n * stride];
      done += count;
    }
  }
}

/// Not through GDCM, which prints OpenJPEG's errors whatever it is told.
bool decode_jpeg_2000(const Stream& stream, const Buffer& pixels, bool on_all_cores) {
  Jpeg2000 decoder(std::as_bytes(std::span(stream.bytes)), 0,
                   on_all_cores ? tbb::this_task_arena::max_concurrency() : 1);
  if (!decoder.decode() || decoder.image()->numcomps != pixels.shape[kC]) return false;
  for (int c = 0; c < stream.samples; ++c) {
    const opj_image_comp_t& component = decoder.image()->comps[c];
    if (component.h != stream.rows || component.w != stream.columns) return false;
  }
  decoder.copy_to(pixels);
  return true;
}

bool decode_stream(const Stream& stream, const Buffer& pixels, bool on_all_cores) {
  if (stream.codec == Codec::jpeg_2000) return decode_jpeg_2000(stream, pixels, on_all_cores);
  if (stream.has_cosines && stream.precision == 8) return decode_jpeg(stream, bytes_of(pixels));
  const auto& decoders = loaded<Decoders>();
  if (stream.codec == Codec::jpeg_ls) return decoders.jpeg_ls(stream, bytes_of(pixels));
  return (stream.has_cosines ? decoders.jpeg_12 : decoders.lossless_jpeg)(stream, bytes_of(pixels));
}

/// A stream may have fewer or more bits than the file, and no sign. What a lossy one has beyond the
/// stored bits is overshoot, which must not wrap.
Buffer as_stored(const Instance& image, const Stream& stream, Buffer decoded) {
  const bool overshoots = image.syntax.may_be_lossy && stream.precision > image.bits_stored &&
                          (is_signed(stream.type) || !is_signed(image.type));
  if (size_of(decoded.type) == size_of(image.type) && !overshoots) {
    decoded.type = image.type;
    return decoded;
  }
  Buffer pixels = allocate_host(image.type, decoded.shape);
  const double least = overshoots ? image.least() : -HUGE_VAL;
  const double most = overshoots ? image.most() : HUGE_VAL;
  const std::int64_t count = sample_count(pixels.shape);
  with_sample(decoded.type, [&]<class From>(From) {
    with_sample(integer_type(size_of(image.type), false), [&]<class To>(To) {
      if constexpr (std::is_integral_v<From> && sizeof(From) <= 4 && std::is_unsigned_v<To>) {
        const From* const from = decoded.data<From>();
        std::transform(from, from + count, pixels.data<To>(), [=](double value) {
          return static_cast<To>(static_cast<std::int64_t>(std::clamp(value, least, most)));
        });
      }
    });
  });
  return pixels;
}

template <class T>
void ybr_to_rgb(std::span<T> samples, int bits) {
  const double most = std::ldexp(1, bits) - 1;
  const double middle = std::ldexp(1, bits - 1);
  const auto rounded = [=](double value) {
    return static_cast<T>(std::clamp(value + 0.5, 0.0, most));
  };
  for (std::size_t k = 0; k < samples.size(); k += 3) {
    const double luma = samples[k];
    const double blue = 1.772 * (samples[k + 1] - middle);
    const double red = 1.402 * (samples[k + 2] - middle);
    samples[k] = rounded(luma + red);
    samples[k + 1] = rounded(luma - 0.299 / 0.587 * red - 0.114 / 0.587 * blue);
    samples[k + 2] = rounded(luma + blue);
  }
}

}  // namespace

void ybr_to_rgb(const Instance& image, const Buffer& pixels) {
  const std::size_t count = sample_count(pixels.shape);
  if (size_of(pixels.type) == 1)
    return ybr_to_rgb(std::span(pixels.data<std::uint8_t>(), count), image.bits_stored);
  ybr_to_rgb(std::span(pixels.data<std::uint16_t>(), count), image.bits_stored);
}

Buffer decode_frame(const Instance& image, std::string_view bytes, bool on_all_cores) {
  const Shape shape{1, 1, image.rows, image.columns, image.samples};
  bool is_ybr = image.colour == Colour::ybr;
  Buffer pixels;
  if (image.syntax.codec == Codec::rle) {
    pixels = allocate_host(image.type, shape);
    decode_rle(image, bytes, pixels);
  } else {
    const Stream stream = parse_stream(bytes, is_ybr);
    if (shape != Shape{1, 1, stream.rows, stream.columns, stream.samples} ||
        stream.precision > 8 * size_of(image.type) || is_float(image.type)) {
      throw Fault(fmt::format(
          "is damaged: it claims {}x{}x{} samples of {} bits, but its {} data has {}x{}x{} of {}",
          image.rows, image.columns, image.samples, image.bits_allocated, image.syntax.name,
          stream.rows, stream.columns, stream.samples, stream.precision));
    }
    pixels = allocate_host(stream.type, shape);
    if (!decode_stream(stream, pixels, on_all_cores)) undecodable(image);
    pixels = as_stored(image, stream, pixels);
    is_ybr = is_ybr && !stream.becomes_rgb && !stream.has_cosines;
  }
  if (is_ybr) ybr_to_rgb(image, pixels);
  return pixels;
}

}  // namespace voxmill::io::dicom
