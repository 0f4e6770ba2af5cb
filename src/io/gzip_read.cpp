#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>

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
  const std::int64_t start = inflater.position();
  const std::int64_t size = file.size() - start;
  if (threads < 2 || size < 2 * kLeastStretchBytes) return;
  const std::int64_t ratio = output.left() / size + 1;
  if (ratio > kMostGuessedRatio) return;
  // A guess holds its stretch, and room for twice the output that is expected of it.
  const std::int64_t affordable = output.spare_bytes() / (1 + 2 * ratio);
  const std::int64_t longest =
      std::clamp(affordable / (threads + 2), kLeastStretchBytes, kStretchBytes);
  // As many for each thread, if they stay long enough.
  const std::int64_t count =
      std::min(threads * divide_up(size, threads * longest), size / kLeastStretchBytes);
  // The last guess ends before the checksum.
  const std::int64_t length = (size - 64) / count;
  const std::int64_t in_flight = std::min(affordable / length, threads + 1);
  if (in_flight < 2) return;

  std::int64_t joined = 0;
  std::atomic<int> misses = 0;
  std::atomic<bool> is_full = false;
  run_pipeline(
      in_flight, [&](std::int64_t i) { return i < count && !is_full && misses < kMostMisses; },
      [&](std::int64_t i) {
        return i == 0 ? Guess{}
                      : guess_stretch(file, start + i * length, start + (i + 1) * length,
                                      2 * ratio * length);
      },
      [&](Guess& stretch) {
        misses = inflater.follow(stretch, output) ? 0 : misses + 1;
        inflater.fill(output, start + ++joined * length);
        is_full = output.left() == 0;
      });
}

class InflateStream final : public Stream {
 public:
  InflateStream(const os::InputFile& file, Framing framing, std::int64_t start)
      : file_(file), inflater_(file, framing, start) {}

  std::int64_t read(std::span<std::byte> bytes) override { return inflater_.read(bytes); }

  void read_rest(StoreFiller& output) override {
    read_with_guesses(file_, inflater_, output);
    inflater_.fill(output);
    inflater_.finish();
  }

 private:
  const os::InputFile& file_;
  Inflater inflater_;
};

}  // namespace

std::unique_ptr<Stream> inflate_stream(const os::InputFile& file, Framing framing,
                                       std::int64_t start) {
  return std::make_unique<InflateStream>(file, framing, start);
}

}  // namespace voxmill::io
