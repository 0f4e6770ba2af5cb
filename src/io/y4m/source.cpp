#include "io/y4m/source.hpp"

#include <algorithm>
#include <vector>

#include "core/file.hpp"
#include "io/format.hpp"
#include "io/y4m/header.hpp"
#include "io/y4m/planes.hpp"
#include "runtime/settings.hpp"

namespace voxmill::io::y4m {
namespace {

class VideoSource final : public graph::Source {
 public:
  explicit VideoSource(const std::filesystem::path& path)
      : file_(path), name_(os::in_quotes(path)) {
    format_ = read_header(from(first_), name_);
    info_ = format_.frame();
    period_ = std::ssize(kPlainMarker) + frame_bytes(format_);
    const std::int64_t rest = file_.size() - first_;
    if (rest == 0) bad_file(path, "has no frames");
    const bool is_regular =
        rest % period_ == 0 && is_plain_marker(first_) && is_plain_marker(file_.size() - period_);
    if (!is_regular) find_frames();
    info_.shape[kT] = is_regular ? rest / period_ : std::ssize(markers_);
    info_.axes.set(kT, true);
    info_.geometry.time_step = format_.time_step();
    info_.name = path.string();
  }

  const ImageInfo& info() const { return info_; }

  Buffer read(const Box& box) const override {
    Buffer pixels = allocate_planar(info_.type, box.shape);
    in_parallel(box.shape[kT], [&](std::int64_t k) {
      const std::int64_t t = box.start[kT] + k;
      std::int64_t offset = markers_.empty() ? first_ + t * period_ : markers_[t];
      read_marker(from(offset), name_, t);
      for (std::int64_t c = 0; c < box.end(kC); ++c) {
        const Plane plane(format_, c);
        if (c >= box.start[kC]) {
          const auto read = [&](std::int64_t at, auto bytes) { file_.read(offset + at, bytes); };
          expand(plane, read_raw(info_.type, plane.shape, plane.under(box), read), box.start,
                 plane_of(pixels, k, c - box.start[kC]));
        }
        offset += plane.bytes;
      }
    });
    return pixels;
  }

 private:
  /// Moves `offset` past what it reads.
  NextBytes from(std::int64_t& offset) const {
    return [this, &offset](std::span<std::byte> bytes) {
      bytes = bytes.first(std::min(std::ssize(bytes), file_.size() - offset));
      file_.read(offset, bytes);
      offset += std::ssize(bytes);
      return bytes.size();
    };
  }

  bool is_plain_marker(std::int64_t offset) const {
    std::string text(kPlainMarker.size(), '\0');
    file_.read(offset, std::as_writable_bytes(std::span(text)));
    return text == kPlainMarker;
  }

  void find_frames() {
    const std::int64_t bytes = frame_bytes(format_);
    for (std::int64_t offset = first_; offset < file_.size();) {
      runtime::check_interrupt();
      const std::int64_t frames = std::ssize(markers_);
      markers_.push_back(offset);
      read_marker(from(offset), name_, frames);
      offset += bytes;
      if (offset > file_.size()) cut_short(name_, frames);
    }
  }

  os::InputFile file_;
  std::string name_;
  VideoFormat format_;
  ImageInfo info_;
  /// Where each frame's line is: at regular intervals, unless frames have parameters.
  std::int64_t first_ = 0;
  std::int64_t period_ = 0;
  std::vector<std::int64_t> markers_;
};

}  // namespace

Image open(const std::filesystem::path& path, const ReadOptions& /*options*/) {
  const auto source = std::make_shared<const VideoSource>(path);
  return from_file(source->info(), source);
}

}  // namespace voxmill::io::y4m
