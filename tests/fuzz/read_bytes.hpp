#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

#include "core/file.hpp"
#include "voxmill/voxmill.hpp"

/// Reads the bytes as a file in the working folder. They must give pixels, a `FileError`,
/// or a `ValueError` that asks for an option.
inline void read_bytes(const std::uint8_t* data, std::size_t size,
                       const std::filesystem::path& name) {
  // Replacing a file would wait for the disk.
  std::filesystem::remove(name);
  voxmill::os::OutputFile file(name);
  file.append(std::as_bytes(std::span(data, size)));
  file.commit();
  const voxmill::Use host("cpu");
  try {
    const voxmill::Image image = voxmill::read(name);
    // A small TIFF file may rightly hold a vast, even image.
    if (voxmill::sample_count(image.info().shape) < 1 << 24) voxmill::copy_pixels(image);
  } catch (const voxmill::FileError&) {
    return;
  } catch (const voxmill::ValueError&) {
    return;
  }
}
