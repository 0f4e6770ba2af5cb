// Whole images as video, and the format's entry among the others.
#include <fmt/format.h>

#include <utility>

#include "core/file.hpp"
#include "core/grid.hpp"
#include "core/job.hpp"
#include "io/format.hpp"
#include "io/options.hpp"
#include "io/y4m/header.hpp"
#include "io/y4m/source.hpp"
#include "voxmill/io/batch.hpp"

namespace voxmill {
namespace io::y4m {
namespace {

// Mixed interlacing is told by the frames' parameters, which an image does not have.
VideoFormat without_parameters(VideoFormat format) {
  if (find_tag(format, "I") == "m") set_tag(format, "I", "?");
  return format;
}

class VideoSink final : public graph::Sink {
 public:
  VideoSink(const std::filesystem::path& path, const VideoFormat& format)
      : writer_(path, without_parameters(format)), frame_(format.frame()) {}

  bool is_sequential() const override { return true; }

  void write(const Box& box, const Buffer& pixels) override {
    const Grid parts(box, {1, 1, box.shape[kY], box.shape[kX], box.shape[kC]});
    for (std::int64_t k = 0; k < parts.count(); ++k) {
      stop_if_cancelled();
      Box part = parts[k];
      const Buffer samples = pixels.crop(relative(part, box.start));
      part.start[kT] = part.start[kZ] = 0;
      add(part, samples);
    }
  }

  void finish() override { writer_.finish(); }

 private:
  void add(const Box& part, const Buffer& samples) {
    if (part.shape == frame_.shape && samples.type == frame_.type) return writer_.write(samples);
    if (filled_ == 0) pending_ = allocate_host(samples.type, frame_.shape);
    copy_samples(samples, pending_.crop(part));
    filled_ += sample_count(part.shape);
    if (filled_ < sample_count(frame_.shape)) return;
    if (std::exchange(pending_.type, frame_.type) == PixelType::boolean) {
      for (std::byte& sample : bytes_of(pending_)) sample = std::byte(-static_cast<int>(sample));
    }
    writer_.write(std::exchange(pending_, {}));
    filled_ = 0;
  }

  VideoWriter writer_;
  ImageInfo frame_;
  /// A frame that comes in parts, and how many of its samples have come.
  Buffer pending_;
  std::int64_t filled_ = 0;
};

bool holds_type(const ImageInfo& info) {
  const bool is_mask = info.type == PixelType::boolean && info.shape[kC] == 1;
  return is_mask || info.type == PixelType::uint8 || info.type == PixelType::uint16;
}

std::shared_ptr<graph::Sink> create_file(const ImageInfo& info, const std::filesystem::path& path,
                                         const WriteOptions& options) {
  choose_compression(options, path, {Compression::none});
  if (!holds_type(info)) {
    refuse_to_hold<TypeError>(
        info, path,
        fmt::format("{}, only uint8, uint16 and masks of one channel", name_of(info.type)),
        "use astype");
  }
  return std::make_shared<VideoSink>(path, video_format_for(info));
}

const Registered kY4m({.name = "YUV4MPEG2",
                       .extensions = {".y4m"},
                       .open = &open,
                       .create = &create_file,
                       .holds = {
                           .placement = Placement::none, .has_note = false, .has_axes = true}});

}  // namespace
}  // namespace io::y4m

void write_video(const Video& video, const std::filesystem::path& path) {
  const ImageInfo& info = video.image.info();
  const ImageInfo frame = video.format.frame();
  Shape shape = info.shape;
  shape[kT] = shape[kZ] = 1;
  if (info.type != frame.type || shape != frame.shape) {
    throw ValueError(fmt::format("write: the image is {} {}, but its frames must be {} {}",
                                 to_text(info.shape, info.axes), name_of(info.type),
                                 to_text(frame.shape, frame.axes), name_of(frame.type)));
  }
  io::check_losses(io::y4m::kY4m, info, path);
  WriteBatch::submit({path, std::make_shared<io::y4m::VideoSink>(path, video.format), video.image});
}

}  // namespace voxmill
