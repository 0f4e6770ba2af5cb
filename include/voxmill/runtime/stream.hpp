// Endless series of frames through one plan.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "voxmill/core/buffer.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill {

/// Builds the results for a frame. It is called once, with an image that stands for every frame and
/// whose pixels cannot be asked for.
using FrameFunction = std::function<std::vector<Image>(const Image& frame)>;

/// Keeps several frames in flight, on the devices and under the budget in force when it is made.
/// What does not depend on the frame is computed once. One thread may push while another pops.
class Stream {
 public:
  Stream(const ImageInfo& frame, const FrameFunction& function);
  /// Drops the frames in flight.
  ~Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  const std::vector<ImageInfo>& results() const;

  /// Waits for room. The frame has any strides, and its memory may be reused on return. False once
  /// the stream is closed.
  bool push(const Buffer& frame);
  /// Ends the input. The frames in flight can still be popped.
  void close();
  /// Waits for the next frame's results, which are dense, on the host and the caller's alone;
  /// nothing after the last of a closed stream. Throws what that frame's work threw.
  std::optional<std::vector<Buffer>> pop();

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// Feeds `stream` from `next`, on another thread, until that gives nothing, and hands each frame's
/// results to `consume` on this one, in order. If `next` throws, the earlier frames come out first.
/// If anything else does, `next` is waited for, but a `VideoReader` in it gives up.
void run_stream(Stream& stream, const std::function<std::optional<Buffer>()>& next,
                const std::function<void(std::vector<Buffer>)>& consume);

}  // namespace voxmill
