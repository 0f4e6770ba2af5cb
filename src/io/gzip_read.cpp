#include <fmt/format.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

#include "io/format.hpp"
#include "io/gzip.hpp"
#include "io/inflater.hpp"

namespace voxmill::io {
namespace {

constexpr std::int64_t kStretchBytes = 4 << 20;
// Data that shrank more than this is mostly copies: quick to inflate, and errors in it live long.
constexpr std::int64_t kMostGuessedRatio = 8;
// When this many guesses in a row were of no use, the other cores are left in peace.
constexpr int kMostMisses = 3;

/// Other threads guess at the stretches of the file while `inflater` joins them up, short of the
/// end of the file. Returns how many of `bytes` it filled.
std::int64_t read_with_guesses(const os::InputFile& file, Inflater& inflater,
                               std::span<std::byte> bytes) {
  const int threads = tbb::this_task_arena::max_concurrency();
  const std::int64_t count = file.size() / kStretchBytes;
  const std::int64_t ratio = std::ssize(bytes) / file.size() + 1;
  if (threads < 2 || count < 2 || ratio > kMostGuessedRatio) return 0;
  // The last guess ends before the checksum.
  const std::int64_t length = (file.size() - 64) / count;

  std::int64_t started = 0;
  std::int64_t joined = 0;
  std::int64_t filled = 0;
  std::atomic<int> misses = 0;
  const auto start = [&](tbb::flow_control& control) {
    if (started == count || misses >= kMostMisses) control.stop();
    return started++;
  };
  const auto guess = [&](std::int64_t i) {
    return i == 0 ? Guess{} : guess_stretch(file, i * length, (i + 1) * length, 2 * ratio * length);
  };
  const auto join = [&](Guess stretch) {
    misses = inflater.follow(stretch, bytes, filled) ? 0 : misses + 1;
    filled += inflater.read(bytes.subspan(filled), ++joined * length);
  };
  using Mode = tbb::filter_mode;
  tbb::parallel_pipeline(threads + 1,
                         tbb::make_filter<void, std::int64_t>(Mode::serial_in_order, start) &
                             tbb::make_filter<std::int64_t, Guess>(Mode::parallel, guess) &
                             tbb::make_filter<Guess, void>(Mode::serial_in_order, join));
  return filled;
}

void skip(Inflater& inflater, std::int64_t count) {
  std::vector<std::byte> scratch(std::min<std::int64_t>(count, 1 << 18));
  for (; count > 0; count -= std::ssize(scratch)) {
    if (inflater.read(std::span(scratch).first(std::min(count, std::ssize(scratch)))) == 0) return;
  }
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
  skip(inflater, offset);
  std::int64_t filled = read_with_guesses(file, inflater, bytes);
  filled += inflater.read(bytes.subspan(filled));
  if (filled < std::ssize(bytes)) {
    bad_file(file.path(), fmt::format("is truncated: it holds {} of the {} bytes of its pixels",
                                      filled, bytes.size()));
  }
  inflater.finish();
}

}  // namespace voxmill::io
