#pragma once

#include <tiffio.h>

#include <cstdarg>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <string_view>

#include "core/file.hpp"

namespace voxmill::io::tiff {

/// libtiff on an open file, for one thread at a time. It prints nothing: `check` throws instead.
class Handle {
 public:
  /// Reads the file's header, but no directory.
  explicit Handle(const os::InputFile& file);
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  TIFF* get() const { return tiff_.get(); }
  const os::InputFile& file() const { return file_; }

  /// Throws if the call before could not read the file, or did not succeed. `subject` is what it
  /// was about, such as "page 3".
  void check(bool has_succeeded, std::string_view subject);
  /// Whether libtiff has seen a fault since the last check. Some codecs tell of damage in no other
  /// way.
  bool has_complaint() const { return !complaint_.empty(); }

  /// A field of the current directory. `T` must be the type that libtiff has for it.
  template <class T>
  T field(std::uint32_t tag, T absent = {}) const {
    return TIFFGetField(get(), tag, &absent), absent;
  }
  std::string text(std::uint32_t tag) const { return field<const char*>(tag, ""); }

 private:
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
