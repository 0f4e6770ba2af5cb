#pragma once

#include <cstdint>
#include <memory>

#include "io/tiff/page.hpp"

namespace voxmill::io::tiff {

class Handle;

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
  struct States;

  /// Returns how many bytes it made, or -1 for damage.
  std::int64_t expand(int compression, std::span<std::byte> packed, std::span<std::byte> plain);
  /// False if the block is left to libtiff.
  bool decode_here(const Page& page, std::int64_t block, const ReadBytes& read,
                   std::span<std::byte> rows);

  std::unique_ptr<States> states_;
  std::unique_ptr<Handle> handle_;
};

}  // namespace voxmill::io::tiff
