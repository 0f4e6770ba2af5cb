#include <fmt/format.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <oneapi/tbb/parallel_for.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "io/format.hpp"
#include "io/gzip.hpp"

namespace voxmill::io {
namespace {

[[noreturn]] void damaged(const os::InputFile& file, std::string_view cause) {
  bad_file(file.path(), fmt::format("is damaged: {}", cause));
}

constexpr std::string_view kBadChecksum = "its gzip checksum is wrong";
constexpr std::string_view kBadData = "its compressed data is invalid";

/// Inflates the members of a file one after another.
class Inflater {
 public:
  explicit Inflater(const os::InputFile& file) : file_(file) { begin_member(); }

  /// Fills `bytes` unless the data ends first, and returns how many it filled.
  std::int64_t read(std::span<std::byte> bytes) {
    std::size_t filled = 0;
    while (filled < bytes.size() && (in_member() || begin_member())) {
      filled += inflate_some(bytes.subspan(filled));
    }
    return filled;
  }

  void skip(std::int64_t count) {
    std::vector<std::byte> scratch(std::min(count, kInputBytes));
    while (count > 0 && read(std::span(scratch).first(std::min(count, kInputBytes))) > 0) {
      count -= kInputBytes;
    }
  }

  /// Reaches the checksum of the member in hand.
  void finish() {
    std::vector<std::byte> scratch(1 << 16);
    while (in_member()) inflate_some(scratch);
  }

  /// Where in the file the next compressed byte lies.
  std::int64_t position() const { return loaded_ - state_->avail_in; }
  std::span<const std::uint8_t> extra_field() const { return {extra_.data(), extra_bytes_}; }

 private:
  static constexpr std::int64_t kInputBytes = 1 << 18;

  bool in_member() const { return state_->block_state != ISAL_BLOCK_FINISH; }

  void load() {
    const std::int64_t start = position();
    const std::int64_t count = std::min(kInputBytes, file_.size() - start);
    file_.read(start, bytes_of(input_).first(count));
    state_->next_in = input_.data<std::uint8_t>();
    state_->avail_in = count;
    loaded_ = start + count;
  }

  bool begin_member() {
    if (position() == file_.size()) return false;
    // ISA-L 2.30 misreads a header that arrives in two parts.
    if (state_->avail_in < kInputBytes / 2 && loaded_ < file_.size()) load();
    isal_inflate_reset(state_.get());
    isal_gzip_header header{.extra = extra_.data(), .extra_buf_len = kMostExtra};
    const int status = isal_read_gzip_header(state_.get(), &header);
    if (status == ISAL_END_INPUT) bad_file(file_.path(), "is truncated: it ends in a gzip header");
    if (status != ISAL_DECOMP_OK) damaged(file_, "a gzip header is invalid");
    extra_bytes_ = header.extra_len;
    state_->crc_flag = ISAL_GZIP_NO_HDR_VER;
    return true;
  }

  std::size_t inflate_some(std::span<std::byte> bytes) {
    if (state_->avail_in == 0) load();
    const bool is_starved = state_->avail_in == 0;
    const std::size_t room = std::min<std::size_t>(bytes.size(), 1 << 30);
    state_->next_out = reinterpret_cast<std::uint8_t*>(bytes.data());
    state_->avail_out = room;
    const int status = isal_inflate(state_.get());
    if (status == ISAL_INCORRECT_CHECKSUM) damaged(file_, kBadChecksum);
    if (status != ISAL_DECOMP_OK) damaged(file_, kBadData);
    if (is_starved && state_->avail_out == room && in_member()) {
      bad_file(file_.path(), "is truncated: its compressed data ends early");
    }
    return room - state_->avail_out;
  }

  static constexpr std::uint32_t kMostExtra = 65535;

  const os::InputFile& file_;
  std::unique_ptr<inflate_state> state_ = std::make_unique<inflate_state>();
  Buffer input_ = allocate_bytes(kInputBytes);
  std::int64_t loaded_ = 0;
  std::vector<std::uint8_t> extra_ = std::vector<std::uint8_t>(kMostExtra);
  std::size_t extra_bytes_ = 0;
};

struct Piece : GzipPiece {
  std::int64_t file_offset;
  /// Negative for a piece before the bytes that are wanted.
  std::int64_t output_offset;
  std::uint32_t checksum = 0;
};

/// The pieces of a file, if its index covers it exactly and the last of them are the bytes wanted.
std::vector<Piece> indexed_pieces(const os::InputFile& file, const Inflater& start,
                                  std::int64_t offset, std::int64_t count) {
  const std::span<const std::uint8_t> extra = start.extra_field();
  if (extra.size() < 4 || !std::ranges::equal(extra.first(2), kGzipIndexTag)) return {};
  std::vector<Piece> pieces;
  Piece next{.file_offset = start.position(), .output_offset = -offset};
  for (std::size_t i = 4; i + sizeof(GzipPiece) <= extra.size(); i += sizeof(GzipPiece)) {
    std::memcpy(static_cast<GzipPiece*>(&next), &extra[i], sizeof(GzipPiece));
    if (next.output_offset < 0 && next.output_offset + next.plain_bytes > 0) return {};
    pieces.push_back(next);
    next.file_offset += next.packed_bytes;
    next.output_offset += next.plain_bytes;
  }
  const bool covers = file.size() - next.file_offset == sizeof(GzipTrailer);
  return covers && next.output_offset == count ? pieces : std::vector<Piece>();
}

void inflate_piece(const os::InputFile& file, Piece& piece, std::span<std::byte> output) {
  const Buffer packed = allocate_bytes(piece.packed_bytes);
  file.read(piece.file_offset, bytes_of(packed));
  const bool is_wanted = piece.output_offset >= 0;
  const Buffer unwanted = is_wanted ? Buffer{} : allocate_bytes(piece.plain_bytes);
  auto* plain = reinterpret_cast<std::uint8_t*>(is_wanted ? output.data() + piece.output_offset
                                                          : unwanted.address());
  const auto state = std::make_unique<inflate_state>();
  isal_inflate_init(state.get());
  state->next_in = packed.data<std::uint8_t>();
  state->avail_in = piece.packed_bytes;
  state->next_out = plain;
  state->avail_out = piece.plain_bytes;
  if (isal_inflate(state.get()) != ISAL_DECOMP_OK || state->avail_out != 0) damaged(file, kBadData);
  piece.checksum = crc32_gzip_refl(0, plain, piece.plain_bytes);
}

void inflate_pieces(const os::InputFile& file, std::span<Piece> pieces,
                    std::span<std::byte> output) {
  tbb::parallel_for(std::size_t{0}, pieces.size(),
                    [&](std::size_t i) { inflate_piece(file, pieces[i], output); });
  std::uint32_t checksum = 0;
  for (const Piece& piece : pieces) {
    checksum = crc32_combine(checksum, piece.checksum, piece.plain_bytes);
  }
  GzipTrailer trailer{};
  file.read(file.size() - sizeof trailer, std::as_writable_bytes(std::span(&trailer, 1)));
  if (checksum != trailer.checksum) damaged(file, kBadChecksum);
}

}  // namespace

bool is_gzip(const os::InputFile& file) {
  std::array<std::byte, 2> magic{};
  if (file.size() >= 2) file.read(0, magic);
  return magic == std::array{std::byte{0x1f}, std::byte{0x8b}};
}

std::int64_t peek_gzip(const os::InputFile& file, std::span<std::byte> bytes) {
  return Inflater(file).read(bytes);
}

void read_gzip(const os::InputFile& file, std::int64_t offset, std::span<std::byte> bytes) {
  Inflater inflater(file);
  std::vector<Piece> pieces = indexed_pieces(file, inflater, offset, std::ssize(bytes));
  if (!pieces.empty()) return inflate_pieces(file, pieces, bytes);

  inflater.skip(offset);
  const std::int64_t count = inflater.read(bytes);
  if (count < std::ssize(bytes)) {
    bad_file(file.path(), fmt::format("is truncated: it holds {} of the {} bytes of its pixels",
                                      count, bytes.size()));
  }
  inflater.finish();
}

}  // namespace voxmill::io
