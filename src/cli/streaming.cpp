#include "cli/streaming.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <mutex>
#include <utility>

#include "cli/pipeline.hpp"
#include "cli/report.hpp"
#include "core/process.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/graph/build.hpp"
#include "voxmill/runtime/compute.hpp"
#include "voxmill/runtime/stream.hpp"

namespace voxmill::cli {
namespace {

// Says more than the step itself would, which only sees that a frame has no such axis.
void refuse_time(std::span<const Call> calls) {
  for (const Call& call : calls) {
    if (call.value("t") || call.value("axes").value_or("").find('t') != std::string::npos) {
      throw ValueError(fmt::format(
          "{}: a stream goes a frame at a time, so it has no axis t; save it as a .y4m file first",
          call.step->name));
    }
  }
}

ImageInfo frame_of(const VideoReader& reader, const Call& read) {
  ImageInfo frame = reader.format().frame();
  frame.name = *read.value("path");
  return frame;
}

/// The parameters of the frames in flight.
class Parameters {
 public:
  void push(const std::string& text) {
    const std::lock_guard lock(mutex_);
    texts_.push_back(text);
  }
  std::string pop() {
    const std::lock_guard lock(mutex_);
    std::string text = std::move(texts_.front());
    texts_.pop_front();
    return text;
  }

 private:
  std::mutex mutex_;
  std::deque<std::string> texts_;
};

/// Where the results of each frame go: first the videos, then the columns of a table.
class Outputs {
 public:
  explicit Outputs(const Pipeline& pipeline) {
    for (const auto& [path, video] : pipeline.videos()) writers_.emplace_back(path, video.format);
    for (const auto& [name, image] : pipeline.printed().fields) names_.push_back(name);
  }

  bool prints() const { return !names_.empty(); }

  void write(std::span<const Buffer> results, const std::string& parameters) {
    for (std::size_t k = 0; k < writers_.size(); ++k) writers_[k].write(results[k], parameters);
    if (!prints()) return;
    if (std::exchange(is_first_, false) && !std::ranges::all_of(names_, &std::string::empty)) {
      print_line(names_);
    }
    std::vector<std::string> cells;
    std::ranges::transform(results.subspan(writers_.size()), std::back_inserter(cells),
                           values_text);
    print_line(cells);
  }

  void finish() {
    for (VideoWriter& writer : writers_) writer.finish();
  }

 private:
  static void print_line(const std::vector<std::string>& cells) {
    print(fmt::format("{}\n", fmt::join(cells, "\t")));
  }

  std::deque<VideoWriter> writers_;
  std::vector<std::string> names_;
  bool is_first_ = true;
};

}  // namespace

bool reads_stream(std::span<const Call> calls) {
  return calls[0].step->name == "read" && is_video_pipe(*calls[0].value("path"));
}

std::string explain_frames(std::span<const Call> calls) {
  refuse_time(calls);
  const VideoReader reader(*calls[0].value("path"));
  const ImageInfo info = frame_of(reader, calls[0]);
  const Image frame = graph::stored(info, allocate_host(info.type, info.shape));
  return "For each frame:\n" + explain(Pipeline(calls, {{frame, reader.format()}}).results());
}

void run_frames(std::span<const Call> calls, ProgressBar& bar) {
  refuse_time(calls);
  VideoReader reader(*calls[0].value("path"));
  std::optional<Outputs> outputs;
  Stream stream(frame_of(reader, calls[0]), [&](const Image& frame) {
    const Pipeline pipeline(calls, {{frame, reader.format()}});
    pipeline.refuse_unused();
    outputs.emplace(pipeline);
    return pipeline.results();
  });
  if (outputs->prints() && os::terminal_width(stdout)) bar.close();

  Parameters parameters;
  const auto next = [&] {
    std::optional<Buffer> frame = reader.read();
    if (frame) parameters.push(reader.parameters());
    return frame;
  };
  const auto start = std::chrono::steady_clock::now();
  std::int64_t frames = 0;
  run_stream(stream, next, [&](const std::vector<Buffer>& results) {
    outputs->write(results, parameters.pop());
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    bar.show_frames(++frames, time.count());
  });
  outputs->finish();
}

}  // namespace voxmill::cli
