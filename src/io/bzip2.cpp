#include "io/bzip2.hpp"

#include <bzlib.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <array>
#include <list>
#include <new>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/job.hpp"
#include "io/format.hpp"
#include "runtime/budget.hpp"

namespace voxmill::io {
namespace {

constexpr std::uint64_t kBlockSignature = 0x314159265359;
constexpr std::uint64_t kEndSignature = 0x177245385090;
constexpr int kSignatureBits = 48;
/// Between the blocks of two streams: a signature, a checksum, padding and the next header.
constexpr std::int64_t kMostGapBits = kSignatureBits + 32 + 7 + 32;
constexpr std::int64_t kMostPackedBytes = 4 << 20;
/// Enough for all of a block, unless it has long runs.
constexpr std::int64_t kOutputBytes = 1'200'000;
/// A block's input and output, and the library's tables.
constexpr std::int64_t kBlockMemory = 6 << 20;

/// What the byte before the one in which a signature ends can be.
constexpr auto kTelltales = [] {
  std::array<bool, 256> table{};
  for (int shift = 0; shift < 8; ++shift) {
    table[kBlockSignature << shift >> 8 & 0xff] = table[kEndSignature << shift >> 8 & 0xff] = true;
  }
  return table;
}();

/// The bits of a file from one signature to the next. Packed data may hold one by chance.
struct Stretch {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  bool is_block = false;
};

class Scanner {
 public:
  Scanner(const os::InputFile& file, std::int64_t start)
      : file_(file), position_(start), open_{8 * start} {}

  std::optional<Stretch> next() {
    while (used_ < bytes_.size() || load()) {
      window_ = window_ << 8 | bytes_[used_++];
      ++position_;
      if (!kTelltales[window_ >> 8 & 0xff]) continue;
      for (int shift = 0; shift < 8; ++shift) {
        const std::uint64_t bits =
            window_ << (64 - kSignatureBits - shift) >> (64 - kSignatureBits);
        if (bits != kBlockSignature && bits != kEndSignature) continue;
        return close(8 * position_ - shift - kSignatureBits, bits == kBlockSignature);
      }
    }
    if (open_.begin >= 8 * position_) return std::nullopt;
    return close(8 * position_, false);
  }

 private:
  bool load() {
    stop_if_cancelled();
    bytes_.resize(std::clamp<std::int64_t>(file_.size() - position_, 0, 1 << 16));
    file_.read(position_, std::as_writable_bytes(std::span(bytes_)));
    used_ = 0;
    return !bytes_.empty();
  }

  Stretch close(std::int64_t bit, bool begins_block) {
    open_.end = bit;
    return std::exchange(open_, {.begin = bit, .is_block = begins_block});
  }

  const os::InputFile& file_;
  std::int64_t position_;
  Stretch open_;
  std::vector<std::uint8_t> bytes_;
  std::size_t used_ = 0;
  std::uint64_t window_ = 0;
};

/// Decodes a stretch as a stream of its own. A fault is only noted, since it may be no block.
class Block {
 public:
  enum class State : std::uint8_t { hungry, has_more, done, invalid };

  explicit Block(const Stretch& stretch) : stretch(stretch) {}
  ~Block() { BZ2_bzDecompressEnd(&library_); }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  /// Gives the library the rest of the stretch, moved to begin at a byte.
  void feed(const os::InputFile& file) {
    const std::int64_t total = divide_up(stretch.end - stretch.begin, 8);
    state = State::invalid;
    if (total > kMostPackedBytes) return;
    const std::int64_t first = stretch.begin / 8 + fed_;
    std::vector<std::uint8_t> bytes(total - fed_ + 1);
    const std::int64_t count = std::min(std::ssize(bytes), file.size() - first);
    file.read(first, std::as_writable_bytes(std::span(bytes).first(count)));

    if (fed_ == 0) output_ = allocate_bytes(kOutputBytes);
    if (fed_ == 0 && BZ2_bzDecompressInit(&library_, 0, 0) != BZ_OK) throw std::bad_alloc();
    input_ = fed_ == 0 ? "BZh9" : "";
    for (std::size_t i = 1; i < bytes.size(); ++i) {
      input_.push_back(
          static_cast<char>((bytes[i - 1] << 8 | bytes[i]) >> (8 - stretch.begin % 8)));
    }
    fed_ = total;
    library_.next_in = input_.data();
    library_.avail_in = input_.size();
    decode(State::hungry);
  }

  /// Fills `ready`. The library gives nothing until it has all of a block.
  void decode(State if_nothing = State::done) {
    library_.next_out = reinterpret_cast<char*>(output_.address());
    library_.avail_out = kOutputBytes;
    const int status = BZ2_bzDecompress(&library_);
    if (status == BZ_MEM_ERROR) throw std::bad_alloc();
    ready = bytes_of(output_).first(status == BZ_OK ? kOutputBytes - library_.avail_out : 0);
    state = ready.empty() ? if_nothing : library_.avail_out == 0 ? State::has_more : State::done;
    if (status != BZ_OK) state = State::invalid;
    if (state == State::done) BZ2_bzDecompressEnd(&library_);
  }

  Stretch stretch;
  State state = State::done;
  std::span<const std::byte> ready;

 private:
  bz_stream library_{};
  std::string input_;
  std::int64_t fed_ = 0;
  Buffer output_;
};

class Bzip2Stream final : public Stream {
 public:
  Bzip2Stream(const os::InputFile& file, std::int64_t start) : file_(file), scanner_(file, start) {
    std::array<char, 3> magic{};
    file.read(start, std::as_writable_bytes(std::span(magic)));
    if (magic != std::array{'B', 'Z', 'h'}) refuse_as_invalid();
  }

  std::int64_t read(std::span<std::byte> bytes) override {
    std::size_t filled = 0;
    while (filled < bytes.size() && (!blocks_.empty() || decode_batch())) {
      Block& block = blocks_.front();
      const std::size_t count = std::min(block.ready.size(), bytes.size() - filled);
      std::ranges::copy(block.ready.first(count), bytes.begin() + filled);
      block.ready = block.ready.subspan(count);
      filled += count;
      if (count == 0) advance(block);
    }
    return static_cast<std::int64_t>(filled);
  }

  void read_rest(StoreFiller& output) override {
    Stream::read_rest(output);
    // A block's checksum is verified with its last byte.
    while (!blocks_.empty() && blocks_.front().state != Block::State::done) {
      advance(blocks_.front());
    }
  }

 private:
  [[noreturn]] void refuse_as_invalid() const {
    bad_file(file_.path(), "is damaged: its bzip2 data is invalid");
  }

  /// Batches grow, so that a look at the first bytes costs one block.
  bool decode_batch() {
    const std::int64_t most = std::clamp<std::int64_t>(
        runtime::budget_at({}) / 16 / kBlockMemory, 1, 4 * tbb::this_task_arena::max_concurrency());
    std::vector<Block*> work;
    for (std::optional<Stretch> next; std::ssize(blocks_) < batch_ && (next = scanner_.next());) {
      Block& block = blocks_.emplace_back(*next);
      if (next->is_block) work.push_back(&block);
    }
    batch_ = std::min(8 * batch_, most);
    in_parallel(std::ssize(work), [&](std::int64_t i) { work[i]->feed(file_); });
    return !blocks_.empty();
  }

  void advance(Block& block) {
    stop_if_cancelled();
    const Stretch& own = block.stretch;
    const bool hides_block =
        !own.is_block && own.end - own.begin > kMostGapBits && own.end < 8 * file_.size();
    if (block.state == Block::State::invalid || hides_block) refuse_as_invalid();
    if (block.state == Block::State::has_more) return block.decode();
    if (block.state == Block::State::done) return blocks_.pop_front();

    // The signature that ended the stretch was one by chance, so the next stretch is part of it.
    const auto next = blocks_.size() > 1 ? std::next(blocks_.begin())->stretch : scanner_.next();
    if (!next) bad_file(file_.path(), "is truncated: its compressed data ends early");
    if (blocks_.size() > 1) blocks_.erase(std::next(blocks_.begin()));
    block.stretch.end = next->end;
    block.feed(file_);
  }

  const os::InputFile& file_;
  Scanner scanner_;
  std::list<Block> blocks_;
  /// The first stretch is the header.
  std::int64_t batch_ = 2;
};

}  // namespace

std::unique_ptr<Stream> bzip2_stream(const os::InputFile& file, std::int64_t start) {
  return std::make_unique<Bzip2Stream>(file, start);
}

}  // namespace voxmill::io
