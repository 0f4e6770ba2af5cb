#pragma once

#include <vector>

#include "runtime/shaping.hpp"
#include "voxmill/runtime/stream.hpp"

namespace voxmill::runtime {

/// What a stream does to each frame, planned once. Each lane is used by one thread at a time.
class FrameWork {
 public:
  FrameWork(const ImageInfo& frame, const FrameFunction& function);

  const std::vector<ImageInfo>& results() const { return infos_; }
  /// The fastest device's come first.
  std::size_t lane_count() const { return lanes_.size(); }
  Place place_of(std::size_t lane) const { return lanes_[lane].device->place(); }

  /// Refuses a frame of another type or shape.
  void check(const Buffer& frame) const;
  /// A copy of the frame where the lane needs it.
  Buffer take(std::size_t lane, const Buffer& frame);
  /// The results for what `take` gave: dense, on the host and shared with nothing.
  std::vector<Buffer> run(std::size_t lane, Buffer frame);

 private:
  struct Lane {
    Device* device;
    /// Empty where frames are too large for the budget, and are tiled.
    Plan plan;
    Regions regions;
  };

  void compute_constants();
  void add_lanes();
  Request request_for(const Buffer& frame) const;

  Image frame_;
  std::vector<Image> images_;
  std::vector<ImageInfo> infos_;
  std::vector<Wanted> wanted_;
  std::vector<Candidate> devices_;
  std::vector<Lane> lanes_;
};

}  // namespace voxmill::runtime
