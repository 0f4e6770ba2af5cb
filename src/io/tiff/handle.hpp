#pragma once

#include <tiffio.h>

#include <cstdarg>
#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <string>

#include "io/tiff/page.hpp"

namespace voxmill::io::tiff {

/// libtiff on an open file, for the codecs that are left to it, and for one thread at a time. It
/// prints nothing.
class Handle {
 public:
  /// Reads the file's header, but no directory.
  explicit Handle(const os::InputFile& file);
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  const os::InputFile& file() const { return file_; }
  /// Fills `bytes`, with the predictor undone and in this machine's byte order.
  void decode(const Page& page, std::int64_t block, std::span<std::byte> bytes);

 private:
  /// Throws if the call before could not read the file, or did not succeed.
  void check(bool has_succeeded, const Page& page, std::int64_t block);

  static tmsize_t read(thandle_t self, void* bytes, tmsize_t count);
  static toff_t seek(thandle_t self, toff_t offset, int from);
  static int on_error(TIFF* tiff, void* self, const char* module, const char* format, va_list rest);
  static int on_warning(TIFF* tiff, void* self, const char* module, const char* format,
                        va_list rest);

  const os::InputFile& file_;
  std::uint64_t position_ = 0;
  std::exception_ptr failed_read_;
  std::string complaint_;
  bool has_error_ = false;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace voxmill::io::tiff
