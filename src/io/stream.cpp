#include "io/stream.hpp"

#include <bzlib.h>

#include <algorithm>
#include <array>
#include <new>
#include <vector>

#include "core/job.hpp"
#include "io/format.hpp"
#include "io/gzip.hpp"

namespace voxmill::io {
namespace {

// The output between two looks at whether the job was cancelled.
constexpr std::int64_t kStepBytes = 1 << 18;

class PlainStream final : public Stream {
 public:
  PlainStream(const os::InputFile& file, std::int64_t start) : file_(file), position_(start) {}

  std::int64_t read(std::span<std::byte> bytes) override {
    const std::int64_t count = std::min(std::ssize(bytes), left());
    file_.read(position_, bytes.first(count));
    position_ += count;
    return count;
  }
  void skip(std::int64_t count) override { position_ += std::clamp<std::int64_t>(count, 0, left()); }

 private:
  std::int64_t left() const { return std::max<std::int64_t>(file_.size() - position_, 0); }

  const os::InputFile& file_;
  std::int64_t position_;
};

class Bzip2Stream final : public Stream {
 public:
  Bzip2Stream(const os::InputFile& file, std::int64_t start)
      : path_(file.path()), packed_(file, start) {}
  ~Bzip2Stream() override { BZ2_bzDecompressEnd(&state_); }
  Bzip2Stream(const Bzip2Stream&) = delete;
  Bzip2Stream& operator=(const Bzip2Stream&) = delete;

  std::int64_t read(std::span<std::byte> bytes) override {
    std::int64_t filled = 0;
    while (filled < std::ssize(bytes) && (is_open_ || load())) {
      filled += decode_some(bytes.subspan(filled));
    }
    return filled;
  }

  void read_rest(StoreFiller& output) override {
    Stream::read_rest(output);
    // Each block has a checksum, and none gives more than this.
    constexpr std::int64_t kMostBlockBytes = 48'000'000;
    std::vector<std::byte> scratch(kStepBytes);
    for (std::int64_t more = 0; is_open_ && more < kMostBlockBytes;) more += decode_some(scratch);
  }

 private:
  /// False at the end of the file.
  bool load() {
    if (state_.avail_in > 0) return true;
    state_.next_in = reinterpret_cast<char*>(input_.data());
    state_.avail_in = packed_.read(input_);
    return state_.avail_in > 0;
  }

  std::int64_t decode_some(std::span<std::byte> bytes) {
    stop_if_cancelled();
    if (!is_open_ && BZ2_bzDecompressInit(&state_, 0, 0) != BZ_OK) throw std::bad_alloc();
    const bool is_starved = !load();
    const std::int64_t room = std::min(std::ssize(bytes), kStepBytes);
    state_.next_out = reinterpret_cast<char*>(bytes.data());
    state_.avail_out = room;
    const int status = BZ2_bzDecompress(&state_);
    is_open_ = status != BZ_STREAM_END;
    if (!is_open_) {
      BZ2_bzDecompressEnd(&state_);
    } else if (status != BZ_OK) {
      bad_file(path_, "is damaged: its bzip2 data is invalid");
    } else if (is_starved && state_.avail_out == room) {
      bad_file(path_, "is truncated: its compressed data ends early");
    }
    return room - state_.avail_out;
  }

  const std::filesystem::path& path_;
  PlainStream packed_;
  std::vector<std::byte> input_ = std::vector<std::byte>(1 << 16);
  bz_stream state_{};
  bool is_open_ = false;
};

}  // namespace

void Stream::skip(std::int64_t count) {
  std::vector<std::byte> scratch(std::clamp<std::int64_t>(count, 0, kStepBytes));
  for (; count > 0; count -= std::ssize(scratch)) {
    stop_if_cancelled();
    if (read(std::span(scratch).first(std::min(count, std::ssize(scratch)))) == 0) return;
  }
}

void Stream::read_rest(StoreFiller& output) {
  while (output.left() > 0) {
    const std::int64_t count = read(output.room());
    if (count == 0) return;
    output.advance(count);
  }
}

bool is_gzip(const os::InputFile& file, std::int64_t start) {
  std::array<std::byte, 2> magic{};
  PlainStream(file, start).read(magic);
  return magic == std::array{std::byte{0x1f}, std::byte{0x8b}};
}

std::unique_ptr<Stream> open_stream(const os::InputFile& file, Packing packing,
                                    std::int64_t start) {
  if (packing == Packing::none) return std::make_unique<PlainStream>(file, start);
  if (packing == Packing::bzip2) return std::make_unique<Bzip2Stream>(file, start);
  // Writers of either wrapper are known to use the other, and no zlib stream begins as gzip does.
  return inflate_stream(file, is_gzip(file, start) ? Framing::gzip : Framing::zlib, start);
}

}  // namespace voxmill::io
