// YUV4MPEG2, a frame at a time; `read` and `write` take a .y4m file as one image. A path is a file,
// a named pipe, or "-" for standard input or output.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "voxmill/core/buffer.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill {

enum class Chroma : std::uint8_t { mono, yuv411, yuv420, yuv422, yuv444, yuva444 };

constexpr std::array<std::string_view, 6> names_of(Chroma /*tag*/) {
  return {"mono", "411", "420", "422", "444", "444alpha"};
}

/// What a video's header says.
struct VideoFormat {
  std::int64_t width = 0;
  std::int64_t height = 0;
  Chroma chroma = Chroma::mono;
  /// Bits in a sample, from 8 to 16.
  int depth = 8;
  /// The header's words, such as "F25:1" and "XCOLORRANGE=FULL". They are written as they are,
  /// except those that the members above contradict.
  std::vector<std::string> tags{"F25:1", "Ip"};

  /// A frame is uint8, or uint16 above 8 bits. Its axes are yx or, in colour, yxc: Y, Cb, Cr and
  /// perhaps alpha, with each sample of chroma repeated over the pixels that share it.
  ImageInfo frame() const;
  /// Seconds from one frame to the next; 0 where unknown.
  double time_step() const;
  bool is_full_range() const;
};

/// The usual format for an image's frames: mono in full range or 444 in limited range, with 16 bits
/// for uint16 and otherwise 8, at the rate of its time step or else 25 frames a second.
VideoFormat video_format_for(const ImageInfo& info);

/// An image whose frames are just those of `format`.
struct Video {
  Image image;
  VideoFormat format;
};

/// Fits `image`, which was made from frames of `source`, to a video that is like it but for size
/// and channels. Values are rounded and saturated to its depth; uint8 has 8 bits. A mask, or its
/// first channel, becomes black and white.
Video to_video(const Image& image, const VideoFormat& source);

/// Writes the time points of a video or, if it has only one, its slices. Joins a `WriteBatch`.
void write_video(const Video& video, const std::filesystem::path& path);

class VideoReader {
 public:
  /// Waits for the header. Refuses frames of more than 2^28 pixels.
  explicit VideoReader(const std::filesystem::path& path);
  ~VideoReader();

  const VideoFormat& format() const;
  /// Waits for the next frame; nothing after the last. Throws if it is cut short.
  std::optional<Buffer> read();
  /// What followed "FRAME" on that frame's line; mostly nothing.
  const std::string& parameters() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

class VideoWriter {
 public:
  /// Writes nothing yet.
  VideoWriter(const std::filesystem::path& path, VideoFormat format);
  ~VideoWriter();

  /// Sends a frame of `format.frame()`, with any strides, at once. Chroma that pixels share is
  /// their mean.
  void write(const Buffer& frame, std::string_view parameters = {});
  /// A regular file takes its name only now.
  void finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace voxmill
