#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>

#include "core/raw.hpp"
#include "io/codecs.hpp"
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
      : file_(file), start_(start), inflater_(file, framing, start) {}

  std::int64_t read(std::span<std::byte> bytes) override {
    const std::int64_t count = inflater_.read(bytes);
    given_ += count;
    return count;
  }

  void read_rest(StoreFiller& output) override {
    if (read_long_copies(output)) return;
    read_with_guesses(file_, inflater_, output);
    inflater_.fill(output);
    inflater_.finish();
  }

 private:
  /// libdeflate makes a mask's long copies over twice as fast as ISA-L, but only a whole member at
  /// once. False, with nothing given to `output`, unless that member is sound and ends with it.
  bool read_long_copies(StoreFiller& output) const {
    const std::int64_t size = file_.size() - start_;
    const std::int64_t total = given_ + output.left();
    const bool is_in_place = std::ssize(output.room()) == total;
    if (output.left() < kMostGuessedRatio * size ||
        size + (is_in_place ? 0 : total) > output.spare_bytes())
      return false;
    const Buffer packed = allocate_bytes(size);
    file_.read(start_, bytes_of(packed));
    const Buffer spare = allocate_bytes(is_in_place ? 0 : total);
    const std::span<std::byte> all = is_in_place ? output.room() : bytes_of(spare);
    if (unpack_deflate(bytes_of(packed), all) != total) return false;
    is_in_place ? output.advance(total) : output.append(all.subspan(given_));
    return true;
  }

  const os::InputFile& file_;
  std::int64_t start_;
  std::int64_t given_ = 0;
  Inflater inflater_;
};

}  // namespace

std::unique_ptr<Stream> inflate_stream(const os::InputFile& file, Framing framing,
                                       std::int64_t start) {
  return std::make_unique<InflateStream>(file, framing, start);
}

}  // namespace voxmill::io
