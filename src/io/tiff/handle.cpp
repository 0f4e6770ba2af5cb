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
  if (file.size() == 0) bad_file(file.path(), "is empty");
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

void Handle::check(bool has_succeeded, std::string_view subject) {
  if (failed_read_) std::rethrow_exception(failed_read_);
  const std::string complaint = std::exchange(complaint_, {});
  has_error_ = false;
  if (has_succeeded) return;
  bad_file(file_.path(), fmt::format("is damaged: {} is invalid{}", subject,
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
