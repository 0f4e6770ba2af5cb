#include <fmt/format.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

#include "io/format.hpp"
#include "io/gzip.hpp"
#include "io/inflater.hpp"
#include "io/pipeline.hpp"

namespace voxmill::io {
namespace {

constexpr std::int64_t kStretchBytes = 4 << 20;
// In a shorter stretch, the errors of a guess would hardly have died out.
constexpr std::int64_t kLeastStretchBytes = 1 << 20;
// Data that shrank more than this is mostly copies: quick to inflate, and errors in it live long.
constexpr std::int64_t kMostGuessedRatio = 8;
// When this many guesses in a row were of no use, the other cores are left in peace.
constexpr int kMostMisses = 3;

/// Other threads guess at the stretches of the file while `inflater` joins them up, short of the
/// end of the file.
void read_with_guesses(const os::InputFile& file, Inflater& inflater, StoreFiller& output) {
  const std::int64_t threads = tbb::this_task_arena::max_concurrency();
  const std::int64_t ratio = output.left() / file.size() + 1;
  if (threads < 2 || file.size() < 2 * kStretchBytes || ratio > kMostGuessedRatio) return;
  // A guess holds its stretch, and room for twice the output that is expected of it.
  const std::int64_t affordable = output.spare_bytes() / (1 + 2 * ratio);
  const std::int64_t count =
      file.size() / std::clamp(affordable / (threads + 2), kLeastStretchBytes, kStretchBytes);
  // The last guess ends before the checksum.
  const std::int64_t length = (file.size() - 64) / count;
  const std::int64_t in_flight = std::min(affordable / length, threads + 1);
  if (in_flight < 2) return;

  std::int64_t joined = 0;
  std::atomic<int> misses = 0;
  run_pipeline(
      in_flight, [&](std::int64_t i) { return i < count && misses < kMostMisses; },
      [&](std::int64_t i) {
        return i == 0 ? Guess{}
                      : guess_stretch(file, i * length, (i + 1) * length, 2 * ratio * length);
      },
      [&](Guess& stretch) {
        misses = inflater.follow(stretch, output) ? 0 : misses + 1;
        inflater.fill(output, ++joined * length);
      });
}

void skip(Inflater& inflater, std::int64_t count) {
  std::vector<std::byte> scratch(std::min<std::int64_t>(count, 1 << 18));
  for (; count > 0; count -= std::ssize(scratch)) {
    stop_if_cancelled();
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

void read_gzip(const os::InputFile& file, std::int64_t offset, StoreFiller& output) {
  const std::int64_t wanted = output.left();
  Inflater inflater(file);
  skip(inflater, offset);
  read_with_guesses(file, inflater, output);
  inflater.fill(output);
  if (output.left() > 0) {
    bad_file(file.path(), fmt::format("is truncated: it holds {} of the {} bytes of its pixels",
                                      wanted - output.left(), wanted));
  }
  inflater.finish();
}

}  // namespace voxmill::io
