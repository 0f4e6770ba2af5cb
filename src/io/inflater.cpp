#include "io/inflater.hpp"

#include <isa-l/crc.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/job.hpp"
#include "io/format.hpp"

namespace voxmill::io {
namespace {

constexpr std::int64_t kInputBytes = 1 << 18;
// The output between two looks at whether the job was cancelled.
constexpr std::size_t kStepBytes = 16 << 20;
constexpr std::int64_t kWindow = ISAL_DEF_HIST_SIZE;

}  // namespace

Inflater::Inflater(const os::InputFile& file, Framing framing, std::int64_t start)
    : file_(file),
      input_(allocate_bytes(kInputBytes)),
      loaded_(start),
      is_gzip_(framing == Framing::gzip) {
  if (is_gzip_) {
    begin_member();
  } else {
    begin_zlib();
  }
}

std::int64_t Inflater::read(std::span<std::byte> bytes, std::int64_t stop) {
  std::int64_t filled = 0;
  while (filled < std::ssize(bytes) && position() < stop) {
    if (in_member()) {
      filled += inflate_some(bytes.subspan(filled), stop);
    } else if (!is_gzip_ || !begin_member()) {
      break;
    }
  }
  return filled;
}

void Inflater::fill(StoreFiller& output, std::int64_t stop) {
  while (output.left() > 0) {
    const std::span<std::byte> room = output.room();
    const std::int64_t count = read(room.first(std::min(room.size(), kStepBytes)), stop);
    if (count == 0) return;
    output.advance(count);
  }
}

bool Inflater::follow(Guess& guess, StoreFiller& output) {
  for (const Guess::Mark& mark : guess.marks) {
    fill(output, mark.position);
    const std::int64_t rest = guess.marks.back().produced - mark.produced;
    if (output.left() == 0 || rest > output.left()) return false;
    const std::span<const std::byte> ours = output.recent();
    const auto* const theirs = guess.output.data<std::uint8_t>() + mark.produced;
    const bool met = position() == mark.position && mark.unused_bits >= 0 &&
                     unused_bits(*state_) == mark.unused_bits &&
                     std::min(std::ssize(ours), mark.produced) >= kWindow &&
                     std::memcmp(ours.last(kWindow).data(), theirs - kWindow, kWindow) == 0;
    if (!met) continue;

    output.append(bytes_of(guess.output).subspan(mark.produced, rest));
    guess.state->crc_flag = state_->crc_flag;
    if (is_gzip_) {
      guess.state->crc = crc32_gzip_refl(state_->crc, theirs, rest);
    } else {
      adler_ = isal_adler32(adler_, theirs, rest);
    }
    guess.state->total_out = state_->total_out + rest;
    state_ = std::move(guess.state);
    loaded_ = guess.marks.back().position;
    return true;
  }
  return false;
}

void Inflater::finish() {
  std::vector<std::byte> scratch(2 * kWindow);
  for (; in_member(); stop_if_cancelled()) inflate_some(scratch, file_.size());
}

void Inflater::load() {
  const std::int64_t start = position();
  const std::int64_t count = std::min(kInputBytes, file_.size() - start);
  file_.read(start, bytes_of(input_).first(count));
  state_->next_in = input_.data<std::uint8_t>();
  state_->avail_in = count;
  loaded_ = start + count;
}

bool Inflater::begin_member() {
  if (position() == file_.size()) return false;
  // ISA-L 2.30 misreads a header that arrives in two parts.
  if (state_->avail_in < kInputBytes / 2 && loaded_ < file_.size()) load();
  isal_inflate_reset(state_.get());
  isal_gzip_header header{};
  const int status = isal_read_gzip_header(state_.get(), &header);
  if (status == ISAL_END_INPUT) bad_file(file_.path(), "is truncated: it ends in a gzip header");
  if (status != ISAL_DECOMP_OK) bad_file(file_.path(), "is damaged: a gzip header is invalid");
  state_->crc_flag = ISAL_GZIP_NO_HDR_VER;
  return true;
}

void Inflater::begin_zlib() {
  std::array<std::uint8_t, 2> header{};
  file_.read(loaded_, std::as_writable_bytes(std::span(header)));
  // Deflate, a multiple of 31, and no preset dictionary (RFC 1950).
  if ((header[0] & 15) != 8 || (header[0] << 8 | header[1]) % 31 != 0 || (header[1] & 32) != 0) {
    bad_file(file_.path(), "is damaged: its data is neither gzip nor zlib");
  }
  loaded_ += std::ssize(header);
  isal_inflate_init(state_.get());
}

void Inflater::verify_zlib() const {
  std::uint32_t stated = 0;
  file_.read(position() - state_->read_in_length / 8,
             std::as_writable_bytes(std::span(&stated, 1)));
  if (__builtin_bswap32(stated) != adler_) {
    bad_file(file_.path(), "is damaged: its zlib checksum is wrong");
  }
}

std::int64_t Inflater::inflate_some(std::span<std::byte> bytes, std::int64_t stop) {
  if (state_->avail_in == 0) load();
  const bool is_starved = state_->avail_in == 0;
  const std::int64_t held_back = std::max<std::int64_t>(loaded_ - stop, 0);
  const std::int64_t room = std::min<std::int64_t>(std::ssize(bytes), 1 << 30);
  state_->next_out = reinterpret_cast<std::uint8_t*>(bytes.data());
  state_->avail_out = room;
  state_->avail_in -= held_back;
  const int status = isal_inflate(state_.get());
  state_->avail_in += held_back;

  const auto& path = file_.path();
  if (status == ISAL_INCORRECT_CHECKSUM) bad_file(path, "is damaged: its gzip checksum is wrong");
  if (status != ISAL_DECOMP_OK) bad_file(path, "is damaged: its compressed data is invalid");
  if (is_starved && state_->avail_out == room && in_member()) {
    bad_file(path, "is truncated: its compressed data ends early");
  }
  const std::int64_t count = room - state_->avail_out;
  if (!is_gzip_) {
    adler_ = isal_adler32(adler_, state_->next_out - count, count);
    if (!in_member()) verify_zlib();
  }
  return count;
}

}  // namespace voxmill::io
