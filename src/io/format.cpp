#include "io/format.hpp"

#include <fmt/format.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <mutex>

#include "core/file.hpp"
#include "voxmill/graph/build.hpp"
#include "voxmill/runtime/compute.hpp"
#include "voxmill/runtime/devices.hpp"

namespace voxmill::io {
namespace {

constexpr std::array kFormats{&kNifti, &kPng};

class DecodedOnce : public graph::Source {
 public:
  explicit DecodedOnce(std::function<Buffer()> decode) : decode_(std::move(decode)) {}

  Buffer read(const Box& box) const override {
    const std::lock_guard lock(mutex_);
    if (decode_) {
      // A thread that waits for its helpers must not pick up a task that wants this lock.
      tbb::this_task_arena::isolate([&] { pixels_ = in_step("read", decode_); });
      decode_ = nullptr;  // Closes the file.
    }
    return pixels_.crop(box);
  }

 private:
  mutable std::mutex mutex_;
  mutable std::function<Buffer()> decode_;
  mutable Buffer pixels_;
};

}  // namespace

std::span<const Format* const> formats() { return kFormats; }

const Format* find_format(const std::filesystem::path& path) {
  for (const Format* format : kFormats) {
    for (const std::string_view extension : format->extensions) {
      if (has_extension(path, extension)) return format;
    }
  }
  return nullptr;
}

bool has_extension(const std::filesystem::path& path, std::string_view extension) {
  std::string name = path.filename().string();
  for (char& letter : name) letter = std::tolower(static_cast<unsigned char>(letter));
  return name.ends_with(extension);
}

void bad_file(const std::filesystem::path& path, std::string_view fault) {
  throw FileError(fmt::format("{} {}", os::in_quotes(path), fault));
}

Saver prepare(std::string_view step, const Format& format, const ImageInfo& info,
              const std::filesystem::path& path) {
  if (sample_count(info.shape) == 0) {
    throw ValueError(fmt::format("{}: the image is empty: its shape is {}", step,
                                 to_text(info.shape, info.axes)));
  }
  const Saver save = in_step(step, [&] { return format.prepare(info, path); });
  return [step, save](const Buffer& pixels) { in_step(step, [&] { save(pixels); }); };
}

Image decoded_once(ImageInfo info, std::function<Buffer()> decode) {
  return graph::sourced(std::move(info), std::make_shared<DecodedOnce>(std::move(decode)));
}

Buffer make_dense(const Buffer& pixels) {
  if (pixels.is_dense()) return pixels;
  const Use host("cpu");
  const ImageInfo info{.type = pixels.type, .shape = pixels.shape, .axes = kAxisLetters};
  return copy_pixels(graph::stored(info, pixels));
}

}  // namespace voxmill::io
