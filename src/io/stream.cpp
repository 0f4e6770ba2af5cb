#include "io/stream.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "core/job.hpp"
#include "io/bzip2.hpp"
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
  void skip(std::int64_t count) override {
    position_ += std::clamp<std::int64_t>(count, 0, left());
  }

 private:
  std::int64_t left() const { return std::max<std::int64_t>(file_.size() - position_, 0); }

  const os::InputFile& file_;
  std::int64_t position_;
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
  if (packing == Packing::bzip2) return bzip2_stream(file, start);
  // Writers of either wrapper are known to use the other, and no zlib stream begins as gzip does.
  return inflate_stream(file, is_gzip(file, start) ? Framing::gzip : Framing::zlib, start);
}

}  // namespace voxmill::io
