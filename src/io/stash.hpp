// Pieces that a sink must hold until others have come.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

#include "core/file.hpp"
#include "voxmill/core/buffer.hpp"

namespace voxmill::io {

/// Holds samples in memory while the budget has room, and else in a file without a name. May be
/// used from several threads.
class Stash {
 public:
  struct Ticket {
    /// Without `memory` if the samples are in the file.
    Buffer pixels;
    std::int64_t offset = 0;
  };

  /// `pixels` are dense, and not part of something larger.
  Ticket put(Buffer pixels);
  Buffer take(Ticket ticket);

 private:
  std::mutex mutex_;
  std::optional<os::ScratchFile> file_;
  std::int64_t end_ = 0;
  /// The offsets of stretches that are free again, by their length.
  std::multimap<std::int64_t, std::int64_t> gaps_;
};

}  // namespace voxmill::io
