#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <vector>

#include "io/format.hpp"
#include "io/gzip.hpp"

namespace voxmill::io {
namespace {

using Bytes = std::span<const std::byte>;

// Starting afresh at each piece adds about 1% to the size.
constexpr std::size_t kPieceBytes = 1 << 19;

// Deflate, and no name, time or system, so that equal images give equal files.
constexpr std::array<std::uint8_t, 10> kHeader{0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 255};

struct Trailer {
  std::uint32_t checksum = 0;
  std::uint32_t low_size = 0;
};

std::vector<Bytes> cut(std::span<const Bytes> parts) {
  std::vector<Bytes> pieces;
  for (const Bytes part : parts) {
    for (std::size_t start = 0; start < part.size(); start += kPieceBytes) {
      pieces.push_back(part.subspan(start, std::min(kPieceBytes, part.size() - start)));
    }
  }
  return pieces;
}

struct Packed {
  Buffer memory;
  std::uint32_t size = 0;
  Trailer plain;
};

Packed pack(Bytes plain, bool is_last) {
  const auto size = static_cast<std::uint32_t>(plain.size());
  // Data that does not shrink is stored, with five bytes for each 64 KB.
  const Buffer packed = allocate_bytes(size + size / 1024 + 1024);
  const Buffer scratch = allocate_bytes(ISAL_DEF_LVL2_DEFAULT);
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_stateless_init(stream.get());
  // Level 2 is as fast as level 1. Level 3 gains 1% on noise, and doubles the size of masks.
  stream->level = 2;
  stream->level_buf = scratch.data<std::uint8_t>();
  stream->level_buf_size = scratch.bytes();
  stream->flush = FULL_FLUSH;  // Ends on a whole byte, where the next piece can follow.
  stream->end_of_stream = is_last ? 1 : 0;
  stream->next_in = reinterpret_cast<std::uint8_t*>(const_cast<std::byte*>(plain.data()));
  stream->avail_in = size;
  stream->next_out = packed.data<std::uint8_t>();
  stream->avail_out = packed.bytes();
  const std::uint32_t checksum = crc32_gzip_refl(0, stream->next_in, size);
  if (isal_deflate_stateless(stream.get()) != COMP_OK) throw Error("write: compression failed");
  return {packed, stream->total_out, {checksum, size}};
}

}  // namespace

void write_gzip(os::OutputFile& file, std::span<const Bytes> parts) {
  const std::vector<Bytes> pieces = cut(parts);
  file.append(std::as_bytes(std::span(kHeader)));

  std::size_t started = 0;
  Trailer trailer;
  const auto start = [&](tbb::flow_control& control) {
    if (started == pieces.size()) control.stop();
    return started++;
  };
  const auto compress = [&](std::size_t i) { return pack(pieces[i], i + 1 == pieces.size()); };
  const auto append = [&](const Packed& piece) {
    file.append(bytes_of(piece.memory).first(piece.size));
    trailer.checksum = crc32_combine(trailer.checksum, piece.plain.checksum, piece.plain.low_size);
    trailer.low_size += piece.plain.low_size;
  };
  using Mode = tbb::filter_mode;
  tbb::parallel_pipeline(2 * tbb::this_task_arena::max_concurrency(),
                         tbb::make_filter<void, std::size_t>(Mode::serial_in_order, start) &
                             tbb::make_filter<std::size_t, Packed>(Mode::parallel, compress) &
                             tbb::make_filter<Packed, void>(Mode::serial_in_order, append));

  file.append(std::as_bytes(std::span(&trailer, 1)));
}

}  // namespace voxmill::io
