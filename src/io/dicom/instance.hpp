// A file that holds pixels, and how they are stored.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "io/dicom/data_set.hpp"
#include "io/dicom/member.hpp"
#include "io/dicom/table.hpp"
#include "runtime/store.hpp"

namespace voxmill::io::dicom {

enum class Colour : std::uint8_t {
  grey,
  /// MONOCHROME1, which shows the least value as white.
  inverted_grey,
  palette,
  rgb,
  ybr,
  /// Two pixels of a row share their chroma.
  ybr_422
};

struct Instance {
  /// Throws `Fault` unless the file can hold the pixels that `data` describes.
  Instance(Member name, std::shared_ptr<const os::InputFile> opened, const DataSet& data);

  Member member;
  std::shared_ptr<const os::InputFile> file;
  Syntax syntax;

  std::int64_t frames = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t samples = 0;
  /// uint8 for single bits.
  PixelType type = PixelType::uint8;
  int bits_allocated = 0;
  int bits_stored = 0;
  /// The lowest of the stored bits.
  int low_bit = 0;
  /// How many bytes at a time are to be reversed.
  int swapped_bytes = 1;
  bool is_planar = false;
  Colour colour = Colour::grey;
  /// A palette or a modality's table, if there is one.
  Table table;

  /// Where a run of pixels begins: in the file, or in what it inflates to from `deflated_from` on.
  std::int64_t offset = 0;
  std::int64_t deflated_from = 0;
  /// Or else the fragments of each frame.
  std::vector<std::vector<Extent>> fragments;

  /// A deflated file of several frames is inflated once.
  mutable std::mutex inflating;
  mutable std::unique_ptr<runtime::Store> inflated;

  std::int64_t row_bits() const {
    return columns * (colour == Colour::ybr_422 ? 2 : samples) * bits_allocated;
  }
  /// Without compression.
  std::int64_t bytes_of_frames(std::int64_t count) const {
    return (count * rows * row_bits() + 7) / 8;
  }
  std::int64_t channels() const { return colour == Colour::palette ? 3 : samples; }
  /// The range of the stored bits.
  double least() const;
  double most() const;
};

}  // namespace voxmill::io::dicom
