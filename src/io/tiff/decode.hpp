#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "io/tiff/codecs.hpp"
#include "io/tiff/page.hpp"

namespace voxmill::io::tiff {

class Handle;

/// Reads some rows of a large LZW strip without the rest, on any threads.
class LongStrips {
 public:
  static bool has(const Page& page);

  /// Nothing if the strip can only be decoded whole. The first call for each goes through all of
  /// it.
  std::optional<Buffer> rows(const Page& page, std::int64_t strip, const ReadBytes& read,
                             std::int64_t top, std::int64_t count);

 private:
  struct Known {
    std::mutex mutex;
    bool is_indexed = false;
    std::vector<Restart> restarts;
  };

  std::mutex mutex_;
  std::map<std::pair<const Page*, std::int64_t>, Known> known_;
};

/// Decodes the blocks of pages that are not plain, for one thread at a time.
class Decoder {
 public:
  Decoder();
  ~Decoder();
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  /// Fills `pixels`, which are dense and in the block's stored shape. `read` is of the page's file.
  void decode(const Page& page, std::int64_t block, const ReadBytes& read, const Buffer& pixels);

 private:
  std::unique_ptr<Handle> handle_;
};

}  // namespace voxmill::io::tiff
