// The headers of a file, or of all the files in a folder.
#pragma once

#include <exception>
#include <span>
#include <string>
#include <vector>

#include "core/witness.hpp"
#include "io/dicom/frame.hpp"

namespace voxmill::io::dicom {

struct Scanned {
  /// None if it is no image, or has a fault.
  std::vector<Frame> frames;
  /// A `FileError` that says why not, unless it is no DICOM file at all.
  std::exception_ptr fault;
  /// False for a whole file that never had pixels.
  bool is_damaged = false;
  os::Identity identity;

  double series_number = 0;
  std::string modality;
  /// These four are only ever compared.
  std::string series_uid;
  std::string instance_uid;
  std::string class_uid;
  std::string description;
};

/// On all cores.
std::vector<Scanned> scan(std::span<const Member> members);

}  // namespace voxmill::io::dicom
