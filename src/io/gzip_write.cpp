#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <oneapi/tbb/task_arena.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "io/format.hpp"
#include "io/gzip.hpp"
#include "io/pipeline.hpp"
#include "runtime/budget.hpp"

namespace voxmill::io {
namespace {

using Bytes = std::span<const std::byte>;

// Starting afresh at each piece adds about 1% to the size.
constexpr std::int64_t kPieceBytes = 1 << 19;
constexpr std::int64_t kLeastPieceBytes = 1 << 15;
// A piece in flight, its tables, and the pieces that wait for the same thread.
constexpr std::int64_t kPiecesWaiting = 2;
constexpr std::int64_t kBytesInFlight = (kPiecesWaiting + 2) * kPieceBytes;

constexpr std::size_t kSampleBytes = 1 << 14;
constexpr double kRatioOfNoise = 1.7;
constexpr double kRatioOfRuns = 16;
// A whole piece gains more than its sample does.
constexpr double kWorthwhile = 0.99;

// Deflate, and no name, time or system, so that equal images give equal files.
constexpr std::array<std::uint8_t, 10> kGzipHeader{0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 255};
constexpr std::array<std::uint8_t, 2> kZlibHeader{0x78, 0x01};
// An empty block that is marked as the last.
constexpr std::array<std::uint8_t, 2> kLastBlock{3, 0};

struct Packed {
  Buffer memory;
  std::uint32_t plain_checksum = 0;
  std::uint32_t plain_size = 0;
};

Buffer deflate_by_rows(Bytes plain, Pitch pitch) {
  Buffer packed = allocate_bytes(std::ssize(plain) + kDeflateRowsMargin);
  const auto size = deflate_rows(plain, pitch, bytes_of(packed));
  if (!size) return deflate_piece(plain, Framing::open);
  packed.shape[kX] = *size;
  return packed;
}

/// ISA-L is the quicker, and as good on noise. A sample tells whether more is to be gained.
Buffer deflate_pixels(Bytes plain, Pitch pitch) {
  const Bytes sample =
      plain.subspan(plain.size() / 2).first(std::min(plain.size() / 2, kSampleBytes));
  const auto quick = static_cast<double>(deflate_piece(sample, Framing::open).bytes());
  const double ratio = static_cast<double>(sample.size()) / quick;
  const bool gains =
      ratio > kRatioOfRuns ||
      (ratio > kRatioOfNoise &&
       static_cast<double>(deflate_by_rows(sample, pitch).bytes()) < kWorthwhile * quick);
  return gains ? deflate_by_rows(plain, pitch) : deflate_piece(plain, Framing::open);
}

}  // namespace

Buffer deflate_piece(Bytes plain, Framing framing) {
  const auto size = static_cast<std::uint32_t>(plain.size());
  // Data that does not shrink is stored, with five bytes for each 64 KB.
  Buffer packed = allocate_bytes(size + size / 1024 + 1024);
  const Buffer scratch = allocate_bytes(ISAL_DEF_LVL2_DEFAULT);
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_stateless_init(stream.get());
  // Level 2 is as fast as level 1. Level 3 gains 1% on noise, and doubles the size of masks.
  stream->level = 2;
  stream->level_buf = scratch.data<std::uint8_t>();
  stream->level_buf_size = scratch.bytes();
  const bool is_open = framing == Framing::open;
  stream->flush = is_open ? FULL_FLUSH : NO_FLUSH;  // The next piece needs a whole byte.
  stream->end_of_stream = is_open ? 0 : 1;
  stream->gzip_flag = is_open ? IGZIP_DEFLATE : framing == Framing::zlib ? IGZIP_ZLIB : IGZIP_GZIP;
  stream->next_in = reinterpret_cast<std::uint8_t*>(const_cast<std::byte*>(plain.data()));
  stream->avail_in = size;
  stream->next_out = packed.data<std::uint8_t>();
  stream->avail_out = packed.bytes();
  if (isal_deflate_stateless(stream.get()) != COMP_OK) throw Error("write: compression failed");
  packed.shape[kX] = stream->total_out;
  return packed;
}

DeflateWriter::DeflateWriter(os::OutputFile& file, Framing framing, Pitch pitch,
                             std::int64_t plain_bytes)
    : file_(file),
      is_gzip_(framing == Framing::gzip),
      pitch_(pitch),
      // Even a small file is work for two cores.
      piece_bytes_(std::clamp(divide_up(plain_bytes, 2), kLeastPieceBytes, kPieceBytes)),
      checksum_(is_gzip_ ? 0 : 1) {
  file_.append(is_gzip_ ? Bytes(std::as_bytes(std::span(kGzipHeader)))
                        : std::as_bytes(std::span(kZlibHeader)));
}

void DeflateWriter::append(Bytes bytes) {
  while (!bytes.empty()) {
    // The budget is that of the job, which may not have begun when the file is made.
    if (in_flight_ == 0) {
      const std::int64_t threads = tbb::this_task_arena::max_concurrency();
      in_flight_ =
          std::clamp<std::int64_t>(runtime::file_buffer_bytes() / kBytesInFlight, 1, 2 * threads);
      waiting_ = allocate_bytes(in_flight_ * kPiecesWaiting * piece_bytes_);
    }
    std::int64_t count = std::ssize(bytes);
    if (waiting_bytes_ == 0 && count >= waiting_.bytes()) {
      count -= count % piece_bytes_;
      pack_all(bytes.first(count));
    } else {
      count = std::min(count, waiting_.bytes() - waiting_bytes_);
      std::memcpy(waiting_.address() + waiting_bytes_, bytes.data(), count);
      waiting_bytes_ = (waiting_bytes_ + count) % waiting_.bytes();
      if (waiting_bytes_ == 0) pack_all(bytes_of(waiting_));
    }
    bytes = bytes.subspan(count);
  }
}

void DeflateWriter::finish() {
  if (waiting_bytes_ > 0) pack_all(bytes_of(waiting_).first(waiting_bytes_));
  waiting_ = {};
  const std::array trailer{is_gzip_ ? checksum_ : __builtin_bswap32(checksum_), low_size_};
  file_.append(std::as_bytes(std::span(kLastBlock)));
  file_.append(std::as_bytes(std::span(trailer).first(is_gzip_ ? 2 : 1)));
}

void DeflateWriter::pack_all(Bytes bytes) {
  run_pipeline(
      in_flight_, [&](std::int64_t i) { return i * piece_bytes_ < std::ssize(bytes); },
      [&](std::int64_t i) {
        const Bytes rest = bytes.subspan(i * piece_bytes_);
        const auto size = static_cast<std::uint32_t>(std::min(piece_bytes_, std::ssize(rest)));
        const auto* const data = reinterpret_cast<const std::uint8_t*>(rest.data());
        return Packed{deflate_pixels(rest.first(size), pitch_),
                      is_gzip_ ? crc32_gzip_refl(0, data, size) : isal_adler32(1, data, size),
                      size};
      },
      [&](const Packed& piece) {
        file_.append(bytes_of(piece.memory));
        checksum_ = (is_gzip_ ? crc32_combine : adler32_combine)(checksum_, piece.plain_checksum,
                                                                 piece.plain_size);
        low_size_ += piece.plain_size;
      });
}

}  // namespace voxmill::io
