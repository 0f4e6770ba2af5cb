#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "io/format.hpp"
#include "io/gzip.hpp"

namespace voxmill::io {
namespace {

using Bytes = std::span<const std::byte>;

// The extra field holds 65535 bytes.
constexpr std::size_t kMostIndexed = 8000;

std::vector<Bytes> cut(std::span<const Bytes> parts) {
  std::size_t total = 0;
  for (const Bytes part : parts) total += part.size();
  // Starting afresh costs a piece about as much as 10 KB more of data would.
  const std::size_t most = std::clamp<std::size_t>(2 * total / kMostIndexed, 1 << 19, 1 << 24);
  std::vector<Bytes> pieces;
  for (const Bytes part : parts) {
    for (std::size_t start = 0; start < part.size(); start += most) {
      pieces.push_back(part.subspan(start, std::min(most, part.size() - start)));
    }
  }
  return pieces;
}

struct Packed {
  Buffer memory;
  GzipPiece sizes{};
  std::uint32_t checksum = 0;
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
  return {packed, {size, stream->total_out}, checksum};
}

// Has no name or time, so that equal images give equal files.
std::vector<std::byte> make_header(std::span<const GzipPiece> index) {
  const auto index_bytes = static_cast<std::uint16_t>(index.size_bytes());
  std::vector<std::uint8_t> extra(4 + index_bytes);
  std::memcpy(extra.data(), kGzipIndexTag.data(), 2);
  std::memcpy(extra.data() + 2, &index_bytes, 2);
  std::ranges::copy(std::as_bytes(index), reinterpret_cast<std::byte*>(extra.data() + 4));

  isal_gzip_header fields{.os = 255};
  if (!index.empty()) {
    fields.extra = extra.data();
    fields.extra_len = extra.size();
  }
  std::vector<std::byte> header(extra.size() + 64);
  const auto stream = std::make_unique<isal_zstream>();
  stream->next_out = reinterpret_cast<std::uint8_t*>(header.data());
  stream->avail_out = header.size();
  isal_write_gzip_header(stream.get(), &fields);
  header.resize(stream->total_out);
  return header;
}

}  // namespace

void write_gzip(os::OutputFile& file, std::span<const Bytes> parts) {
  const std::vector<Bytes> pieces = cut(parts);
  std::vector<GzipPiece> index(pieces.size());
  const auto header = [&] {
    return make_header(index.size() <= kMostIndexed ? index : std::span<GzipPiece>());
  };
  file.append(header());

  std::size_t started = 0;
  std::size_t written = 0;
  GzipTrailer trailer{};
  const auto start = [&](tbb::flow_control& control) {
    if (started == pieces.size()) control.stop();
    return started++;
  };
  const auto compress = [&](std::size_t i) { return pack(pieces[i], i + 1 == pieces.size()); };
  const auto append = [&](const Packed& piece) {
    file.append(bytes_of(piece.memory).first(piece.sizes.packed_bytes));
    index[written++] = piece.sizes;
    trailer.checksum = crc32_combine(trailer.checksum, piece.checksum, piece.sizes.plain_bytes);
    trailer.low_size += piece.sizes.plain_bytes;
  };
  using Mode = tbb::filter_mode;
  tbb::parallel_pipeline(2 * tbb::this_task_arena::max_concurrency(),
                         tbb::make_filter<void, std::size_t>(Mode::serial_in_order, start) &
                             tbb::make_filter<std::size_t, Packed>(Mode::parallel, compress) &
                             tbb::make_filter<Packed, void>(Mode::serial_in_order, append));

  file.append(std::as_bytes(std::span(&trailer, 1)));
  file.overwrite(0, header());
}

}  // namespace voxmill::io
