#include "io/dicom/samples.hpp"

#include <algorithm>

#include "core/copy.hpp"
#include "core/grid.hpp"
#include "io/dicom/decode.hpp"
#include "io/format.hpp"
#include "io/sequence.hpp"

namespace voxmill::io::dicom {
namespace {

/// `count` bytes of a run of pixels, little-endian.
Buffer read_run(const Instance& image, const ReadBytes& read, std::int64_t start,
                std::int64_t count) {
  const int unit = image.swapped_bytes;
  const std::int64_t first = start / unit * unit;
  const Buffer bytes = allocate_bytes(divide_up(start + count, unit) * unit - first);
  read(first, bytes_of(bytes));
  if (unit > 1) swap_bytes(bytes_of(bytes), integer_type(unit, false));
  return bytes.crop({{0, 0, 0, start - first, 0}, {1, 1, 1, count, 1}});
}

/// `frame` counts from the start of what `read` gives.
Buffer unpack(const Instance& image, const ReadBytes& read, std::int64_t frame, std::int64_t top,
              std::int64_t count) {
  const Shape shape{1, 1, count, image.columns, image.samples};
  const auto seen_as = [&](Buffer bytes, const Shape& seen) {
    bytes.offset /= size_of(image.type);
    bytes.type = image.type;
    bytes.shape = seen;
    bytes.strides = dense_strides(seen);
    return bytes;
  };
  const std::int64_t first_bit = (frame * image.rows + top) * image.row_bits();
  const auto rows = [&] {
    return read_run(image, read, first_bit / 8,
                    divide_up(first_bit % 8 + count * image.row_bits(), 8));
  };
  const bool is_packed = image.bits_allocated == 1 || image.colour == Colour::ybr_422;
  Buffer pixels =
      is_packed || image.is_planar ? allocate_host(image.type, shape) : seen_as(rows(), shape);
  if (image.is_planar) {
    const std::int64_t row_bytes = image.columns * size_of(image.type);
    const Shape plane{1, 1, count, image.columns, 1};
    for (std::int64_t c = 0; c < image.samples; ++c) {
      const std::int64_t row = (frame * image.samples + c) * image.rows + top;
      copy_samples_serially(
          seen_as(read_run(image, read, row * row_bytes, count * row_bytes), plane),
          pixels.crop({{0, 0, 0, 0, c}, plane}));
    }
  } else if (image.bits_allocated == 1) {
    const Buffer packed = rows();
    const auto* const bits = packed.data<std::uint8_t>();
    std::int64_t at = first_bit % 8;
    for (std::byte& sample : bytes_of(pixels)) sample = std::byte(bits[at / 8] >> at % 8 & 1), ++at;
  } else if (image.colour == Colour::ybr_422) {
    // Two lumas, then their blue and red. Each goes to its place in a pair of pixels.
    const std::int64_t pairs = count * image.columns / 2;
    const Buffer from = seen_as(rows(), {1, 1, 1, pairs, 4});
    const Buffer to = seen_as(pixels, {1, 1, 1, pairs, 6});
    const Shape one{1, 1, 1, pairs, 1};
    std::int64_t place = 0;
    for (const std::int64_t c : {0, 2, 3, 1, 2, 3}) {
      copy_samples_serially(from.crop({{0, 0, 0, 0, c}, one}),
                            to.crop({{0, 0, 0, 0, place++}, one}));
    }
  }
  if (image.colour >= Colour::ybr) ybr_to_rgb(image, pixels);
  return pixels;
}

ReadBytes reader_of(const os::InputFile& file) {
  return [&file](std::int64_t offset, std::span<std::byte> bytes) { file.read(offset, bytes); };
}

/// Reads forward only.
ReadBytes reader_of(Cursor& cursor, std::int64_t start) {
  return [&cursor, start](std::int64_t offset, std::span<std::byte> bytes) {
    cursor.skip(start + offset - cursor.position());
    cursor.take(bytes);
  };
}

Cursor inflating(const Instance& image) {
  return {reader_of(*image.file),
          {image.deflated_from, image.file->size() - image.deflated_from},
          true};
}

const runtime::Store& inflated(const Instance& image) {
  const std::lock_guard lock(image.inflating);
  if (image.inflated) return *image.inflated;
  const Shape shape{1, 1, 1, image.bytes_of_frames(image.frames), 1};
  auto store = std::make_unique<runtime::Store>(PixelType::uint8, Box{{}, shape});
  Cursor cursor = inflating(image);
  cursor.skip(image.offset);
  for (StoreFiller output(*store, PixelType::uint8, shape, {}); output.left() > 0;) {
    const std::span<std::byte> room = output.room();
    cursor.take(room);
    output.advance(std::ssize(room));
  }
  return *(image.inflated = std::move(store));
}

std::string joined_fragments(const Instance& image, std::int64_t frame) {
  std::string bytes;
  image.file->read_many([&](const ReadBytes& read) {
    for (const Extent& fragment : image.fragments[frame]) {
      bytes.resize(bytes.size() + fragment.size);
      read(fragment.offset, std::as_writable_bytes(std::span(bytes)).last(fragment.size));
    }
  });
  return bytes;
}

}  // namespace

Buffer read_rows(const Instance& image, std::int64_t frame, std::int64_t top, std::int64_t count,
                 bool on_all_cores) {
  const auto from = [&](const ReadBytes& read) { return unpack(image, read, frame, top, count); };
  const Codec codec = image.syntax.codec;
  if (codec == Codec::native) {
    return from(
        [&](std::int64_t offset, auto bytes) { image.file->read(image.offset + offset, bytes); });
  }
  if (codec == Codec::deflated && image.frames == 1) {
    Cursor cursor = inflating(image);
    return from(reader_of(cursor, image.offset));
  }
  if (codec == Codec::deflated) {
    return from([&](std::int64_t offset, std::span<std::byte> bytes) {
      const Buffer part =
          inflated(image).read({{0, 0, 0, offset, 0}, {1, 1, 1, std::ssize(bytes), 1}});
      std::ranges::copy(bytes_of(part), bytes.begin());
    });
  }
  const std::string coded = joined_fragments(image, frame);
  if (codec >= Codec::rle) {
    return decode_frame(image, coded, on_all_cores)
        .crop({{0, 0, top, 0, 0}, {1, 1, count, image.columns, image.samples}});
  }
  const ReadBytes read_coded = [&](std::int64_t offset, std::span<std::byte> bytes) {
    std::ranges::copy(std::as_bytes(std::span(coded)).subspan(offset, bytes.size()), bytes.begin());
  };
  Cursor cursor(read_coded, {0, std::ssize(coded)}, codec == Codec::deflated_frames);
  return unpack(image, reader_of(cursor, 0), 0, top, count);
}

}  // namespace voxmill::io::dicom
