// The two ways to inflate data: surely from its start, and by a guess from anywhere.
//
// Deflate copies from the last 32 KB of its output, so a decoder that starts at a block in mid-file
// gets some bytes wrong. In most images these die out within a megabyte. Once the sure decoder is
// at the same bit as a guess, with the same last 32 KB, the rest of that guess is right too.
#pragma once

#include <isa-l/igzip_lib.h>

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "core/file.hpp"
#include "io/gzip.hpp"
#include "io/sequence.hpp"
#include "voxmill/core/buffer.hpp"

namespace voxmill::io {

/// A stretch of a file, inflated as if zeros came before it.
struct Guess {
  /// Where the decoder stood when it had been given the file up to `position`.
  struct Mark {
    std::int64_t position;
    int unused_bits;
    std::int64_t produced;
  };

  /// None if the guess failed. The last is its end.
  std::vector<Mark> marks;
  Buffer output;
  std::unique_ptr<inflate_state> state;
};

/// Fails if no block begins soon after `begin`, or if the output would exceed `capacity`.
Guess guess_stretch(const os::InputFile& file, std::int64_t begin, std::int64_t end,
                    std::int64_t capacity);

/// Inflates one zlib stream, or gzip members one after another, and verifies their checksums.
class Inflater {
 public:
  static constexpr std::int64_t kNoStop = std::numeric_limits<std::int64_t>::max();

  Inflater(const os::InputFile& file, Framing framing, std::int64_t start);

  /// Where in the file the next compressed byte lies.
  std::int64_t position() const { return loaded_ - state_->avail_in; }

  /// Fills `bytes`, unless the data ends or the file is used up to `stop` first. Returns the count.
  std::int64_t read(std::span<std::byte> bytes, std::int64_t stop = kNoStop);
  void fill(StoreFiller& output, std::int64_t stop = kNoStop);

  /// Reads on until it meets `guess`, and then takes the rest of that. False if they never met.
  bool follow(Guess& guess, StoreFiller& output);

  /// Reaches the checksum of the member in hand.
  void finish();

 private:
  bool in_member() const { return state_->block_state != ISAL_BLOCK_FINISH; }
  void load();
  bool begin_member();
  void begin_zlib();
  void verify_zlib() const;
  std::int64_t inflate_some(std::span<std::byte> bytes, std::int64_t stop);

  const os::InputFile& file_;
  std::unique_ptr<inflate_state> state_ = std::make_unique<inflate_state>();
  Buffer input_;
  std::int64_t loaded_;
  bool is_gzip_;
  /// ISA-L keeps gzip's checksum, but zlib's in a form that a guess could not be added to.
  std::uint32_t adler_ = 1;
};

/// How many bits the decoder has taken in but not decoded. Negative unless it rests between two
/// symbols of a block, the only place where two decoders can be compared.
inline int unused_bits(const inflate_state& state) {
  const bool rests = state.block_state == ISAL_BLOCK_CODED && state.avail_out > 0 &&
                     state.tmp_out_processed == state.tmp_out_valid;
  return rests ? state.read_in_length : -1;
}

}  // namespace voxmill::io
