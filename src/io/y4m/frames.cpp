// Reading and writing a video from its start to its end.
#include <fmt/format.h>

#include <utility>

#include "core/job.hpp"
#include "core/pipe.hpp"
#include "io/format.hpp"
#include "io/y4m/header.hpp"
#include "io/y4m/planes.hpp"
#include "runtime/settings.hpp"

namespace voxmill {

using namespace io::y4m;

struct VideoReader::State {
  explicit State(const std::filesystem::path& path)
      : pipe(path, [this] { check(); }), format(read_header(next, pipe.name())) {}

  static void check() {
    stop_if_cancelled();
    runtime::check_interrupt();
  }

  void fill(const Buffer& samples) {
    if (pipe.read(bytes_of(samples)) < bytes_of(samples).size()) cut_short(pipe.name(), frames);
  }

  std::optional<Buffer> read() {
    std::optional<std::string> marker = read_marker(next, pipe.name(), frames);
    if (!marker) return std::nullopt;
    parameters = std::move(*marker);
    const Span span("read", frame_bytes(format));
    const ImageInfo info = format.frame();
    Buffer frame = allocate_planar(info.type, info.shape);
    for (std::int64_t c = 0; c < info.shape[kC]; ++c) {
      const Plane plane(format, c);
      const Buffer pixels = plane_of(frame, 0, c);
      const Buffer samples = plane.shift_x == 0 ? pixels : allocate_host(info.type, plane.shape);
      fill(samples);
      if (plane.shift_x > 0) expand(plane, samples, {}, pixels);
    }
    ++frames;
    return frame;
  }

  os::InputPipe pipe;
  const NextBytes next = [this](std::span<std::byte> bytes) { return pipe.read(bytes); };
  const VideoFormat format;
  std::string parameters;
  std::int64_t frames = 0;
};

VideoReader::VideoReader(const std::filesystem::path& path)
    : state_(io::in_step("read", [&] { return std::make_unique<State>(path); })) {}

VideoReader::~VideoReader() = default;

const VideoFormat& VideoReader::format() const { return state_->format; }

std::optional<Buffer> VideoReader::read() {
  return io::in_step("read", [&] { return state_->read(); });
}

const std::string& VideoReader::parameters() const { return state_->parameters; }

struct VideoWriter::State {
  State(const std::filesystem::path& path, VideoFormat wanted)
      : format(std::move(wanted)), header(header_text(format)) {
    if (os::is_pipe(path)) {
      pipe.emplace(path);
    } else {
      file.emplace(path);
    }
  }

  void send(std::span<const std::byte> bytes) { pipe ? pipe->write(bytes) : file->append(bytes); }

  void send_line(std::string_view line) {
    const std::string text = std::exchange(header, {}).append(line);
    send(std::as_bytes(std::span(text)));
  }

  const VideoFormat format;
  /// Empty once it has been sent.
  std::string header;
  std::optional<os::OutputPipe> pipe;
  std::optional<os::OutputFile> file;
};

VideoWriter::VideoWriter(const std::filesystem::path& path, VideoFormat format)
    : state_(
          io::in_step("write", [&] { return std::make_unique<State>(path, std::move(format)); })) {}

VideoWriter::~VideoWriter() = default;

void VideoWriter::write(const Buffer& frame, std::string_view parameters) {
  const ImageInfo info = state_->format.frame();
  if (frame.type != info.type || frame.shape != info.shape || !frame.place.is_host()) {
    throw ValueError(fmt::format("write: a frame is {} {} on {}, but must be {} {} on cpu",
                                 to_text(frame.shape, "tzyxc"), name_of(frame.type),
                                 to_text(frame.place), to_text(info.shape, "tzyxc"),
                                 name_of(info.type)));
  }
  if (parameters.find('\n') != std::string_view::npos) {
    throw ValueError(fmt::format("write: parameters is {:?}, but must be one line", parameters));
  }
  io::in_step("write", [&] {
    state_->send_line(fmt::format("FRAME{}{}\n", parameters.empty() ? "" : " ", parameters));
    for (std::int64_t c = 0; c < info.shape[kC]; ++c) {
      state_->send(bytes_of(shrink(Plane(state_->format, c), plane_of(frame, 0, c))));
    }
  });
}

void VideoWriter::finish() {
  io::in_step("write", [&] {
    state_->send_line("");
    if (state_->file) state_->file->commit();
  });
}

}  // namespace voxmill
