#pragma once

#include <tiff.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/tiff/tags.hpp"
#include "voxmill/core/buffer.hpp"

namespace voxmill::io::tiff {

/// libtiff follows no longer a chain of directories.
inline constexpr std::int64_t kMostPages = 1 << 20;

/// How luma and chroma are stored. The defaults are JPEG's.
struct YCbCr {
  /// Pixels along x and y that share their chroma.
  std::array<int, 2> sharing{1, 1};
  /// Of red, green and blue in the luma.
  std::array<double, 3> weights{0.299, 0.587, 0.114};
  /// The codes of black and white, for each component.
  std::array<double, 6> range{0, 255, 128, 255, 128, 255};
};

enum class Role : std::uint8_t { image, reduced, other };

struct Page;
using Pages = std::vector<std::shared_ptr<Page>>;

/// One directory of a file. Its strips or tiles are called blocks.
struct Page {
  std::shared_ptr<const os::InputFile> file;
  bool is_swapped = false;
  /// From 0, in the file's chain.
  std::int64_t number = 0;
  std::uint64_t directory = 0;
  Role role = Role::image;
  /// Where reduced copies may be: among its SubIFDs, or later in the chain.
  std::vector<std::uint64_t> sub_directories;
  Pages reduced;

  /// What it has that cannot be read, if anything.
  std::string obstacle;
  /// That of the samples once they are widened.
  PixelType type = PixelType::uint8;
  int bits = 8;
  int compression = COMPRESSION_NONE;
  int predictor = PREDICTOR_NONE;
  bool is_bit_reversed = false;
  /// Set if the decoded samples are still to be turned into RGB.
  std::optional<YCbCr> ycbcr;

  /// Along y, x and c.
  Shape shape = kOneSample;
  /// Its channels are all or one. Tiles are stored whole; the last strip is cut short.
  Shape block = kOneSample;
  bool is_tiled = false;
  std::vector<std::uint64_t> offsets;
  /// 0 for a tile that is left out.
  std::vector<std::uint64_t> sizes;

  /// Set by `prepare`: whether the samples are stored as they are. Strips that follow each other
  /// without a gap then count as one.
  bool is_plain = false;
  bool is_prepared = false;

  bool is_like(const Page& other) const { return shape == other.shape && type == other.type; }
  bool is_deflated() const {
    return compression == COMPRESSION_ADOBE_DEFLATE || compression == COMPRESSION_DEFLATE;
  }
  bool is_jpeg2000() const;
  /// Whether a codec's output needs neither widening nor a change of colours.
  bool has_final_samples() const { return bits == 8 * size_of(type) && !ycbcr; }
  /// Whether all samples are one stretch of the file.
  bool is_contiguous() const;
  std::int64_t bytes() const { return sample_count(shape) * size_of(type); }
  /// Of the block that holds `position`.
  std::int64_t block_number(const Index& position) const;
  Shape stored_shape(std::int64_t block_number) const;
  /// Samples are packed, but a row begins on a whole byte.
  std::int64_t row_bytes() const { return (block[kX] * block[kC] * bits + 7) / 8; }
  /// What a codec gives for that many rows of a block.
  std::int64_t stored_bytes(std::int64_t rows) const;
  /// For messages: "strip 2 of page 1", and "37x43 uint16".
  std::string block_name(std::int64_t block_number) const;
  std::string summary() const;
};

/// Takes any page, since it may be one that nobody wants.
std::shared_ptr<Page> read_page(const Directory& directory, std::int64_t number);

/// Refuses pixels that cannot be read, and blocks that do not lie within the file.
void prepare(Page& page);

}  // namespace voxmill::io::tiff
