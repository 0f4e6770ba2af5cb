#include "io/tiff/handle.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>

#include "io/format.hpp"

namespace voxmill::io::tiff {
namespace {

// Warnings about files that are unusual but decode rightly.
constexpr std::array<std::string_view, 3> kHarmless{"Old-style LZW", "exceeds expected dimensions",
                                                    "progressive mode"};

std::string one_line(const char* format, va_list rest) {
  std::array<char, 200> text{};
  std::vsnprintf(text.data(), text.size(), format, rest);
  std::ranges::replace(text, '\n', ' ');
  return text.data();
}

}  // namespace

Handle::Handle(const os::InputFile& file) : file_(file) {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
  const auto write = [](thandle_t /*self*/, void* /*bytes*/, tmsize_t /*count*/) -> tmsize_t {
    return -1;
  };
  const auto close = [](thandle_t /*self*/) { return 0; };
  const auto size = [](thandle_t self) -> toff_t {
    return static_cast<Handle*>(self)->file_.size();
  };
  // The header alone, no mapping, strips as the file has them, and their offsets on demand.
  tiff_.reset(TIFFClientOpenExt("", "rhmcO", this, read, write, seek, close, size, nullptr, nullptr,
                                options.get()));
  if (failed_read_) std::rethrow_exception(failed_read_);
  if (!tiff_) bad_file(file.path(), "is not a TIFF file");
}

void Handle::decode(const Page& page, std::int64_t block, std::span<std::byte> bytes) {
  TIFF* const tiff = tiff_.get();
  if (TIFFCurrentDirOffset(tiff) != page.directory) {
    const bool is_read = TIFFSetSubDirectory(tiff, page.directory) != 0;
    if (page.compression == COMPRESSION_JPEG) {
      TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    }
    check(is_read, page, block);
  }
  // What libtiff dislikes in the table of blocks is no fault of the pixels.
  TIFFGetStrileByteCount(tiff, block);
  check(true, page, block);
  // A codec that ends early must not show what the memory held before.
  std::ranges::fill(bytes, std::byte{});
  const auto decode = page.is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
  const tmsize_t count = decode(tiff, block, bytes.data(), std::ssize(bytes));
  // Some codecs tell of damage only by a warning.
  check(count == std::ssize(bytes) && complaint_.empty(), page, block);
}

void Handle::check(bool has_succeeded, const Page& page, std::int64_t block) {
  if (failed_read_) std::rethrow_exception(failed_read_);
  const std::string complaint = std::exchange(complaint_, {});
  has_error_ = false;
  if (has_succeeded) return;
  bad_file(file_.path(), fmt::format("is damaged: {} is invalid{}", page.block_name(block),
                                     complaint.empty() ? "" : " (" + complaint + ")"));
}

tmsize_t Handle::read(thandle_t self, void* bytes, tmsize_t count) {
  auto& handle = *static_cast<Handle*>(self);
  try {
    const std::uint64_t start = std::min<std::uint64_t>(handle.position_, handle.file_.size());
    handle.file_.read(start, std::span(static_cast<std::byte*>(bytes), count));
    handle.position_ += count;
    return count;
  } catch (...) {
    handle.failed_read_ = std::current_exception();
    return 0;
  }
}

toff_t Handle::seek(thandle_t self, toff_t offset, int from) {
  auto& handle = *static_cast<Handle*>(self);
  if (from == SEEK_CUR) offset += handle.position_;
  if (from == SEEK_END) offset += handle.file_.size();
  return handle.position_ = offset;
}

int Handle::on_error(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format,
                     va_list rest) {
  auto& handle = *static_cast<Handle*>(self);
  if (!std::exchange(handle.has_error_, true)) handle.complaint_ = one_line(format, rest);
  return 1;
}

int Handle::on_warning(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format,
                       va_list rest) {
  auto& handle = *static_cast<Handle*>(self);
  const std::string text = one_line(format, rest);
  const auto is_in_text = [&](std::string_view words) { return text.find(words) != text.npos; };
  if (!handle.has_error_ && std::ranges::none_of(kHarmless, is_in_text)) handle.complaint_ = text;
  return 1;
}

}  // namespace voxmill::io::tiff
