// A file's elements. They are walked here and not by GDCM, whose parser aborts on damaged files and
// allocates whatever a length claims.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/file.hpp"
#include "io/dicom/cursor.hpp"
#include "io/dicom/fields.hpp"
#include "io/dicom/syntax.hpp"

namespace voxmill::io::dicom {

/// For a file, and for the items of a sequence.
inline constexpr std::int64_t kMostFrames = 1 << 18;

struct Fragment : Extent {
  /// Whether it begins as a stream of the JPEG family does.
  bool has_signature = false;
};

struct DataSet {
  Fields fields;
  Syntax syntax;
  /// Whether it has the letters "DICM". Without them, a fault may mean that it is no DICOM file.
  bool is_marked = false;
  /// For `Codec::deflated`: where that data begins.
  std::int64_t deflated_from = 0;

  /// The value of the pixel data, unless that is in `fragments`.
  std::optional<Extent> pixels;
  std::vector<Fragment> fragments;
  bool has_floats = false;
  /// Whether the pixel data is a run of 16-bit words, even if its samples are smaller.
  bool has_words = false;

  bool has_pixels() const { return pixels || !fragments.empty(); }
};

/// Whether the file begins as DICOM does, with or without a preamble.
bool looks_like_dicom(const os::InputFile& file);

/// Reads up to the pixels. If it throws `Fault`, `data` has what came before the fault.
void read_data_set(const os::InputFile& file, DataSet& data);

}  // namespace voxmill::io::dicom
