// Which frames make one image.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/dicom/scan.hpp"
#include "io/format.hpp"

namespace voxmill::io::dicom {

/// Frames of one series that share their size, orientation and spacing.
struct Series {
  /// The series number, and "-1", "-2" and so on where several have it.
  std::string name;
  std::vector<const Scanned*> files;
  /// None if all its files are damaged.
  std::vector<const Frame*> frames;
};

Contents list_series(std::span<const Scanned> files, const std::filesystem::path& path);

/// The one series in `files`, or the one that is `wanted`. Throws an error that lists them if that
/// leaves a choice, and the fault of any file that may belong to it.
Series choose_series(std::span<const Scanned> files, const std::optional<std::string>& wanted,
                     const std::filesystem::path& path);

}  // namespace voxmill::io::dicom
