// What running a plan over some regions takes, worked out without running it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "runtime/regions.hpp"

namespace voxmill::runtime {

/// Bytes at one time. The CPU's all count as the host's.
struct Footprint {
  std::int64_t host = 0;
  std::int64_t device = 0;

  std::int64_t& at(Place place) { return place.is_host() ? host : device; }
  std::int64_t at(Place place) const { return place.is_host() ? host : device; }
  /// Raises each side to that of `other`.
  void cover(const Footprint& other) {
    host = std::max(host, other.host);
    device = std::max(device, other.device);
  }
  bool within(const Footprint& limit) const { return host <= limit.host && device <= limit.device; }
};

struct Demand {
  Footprint peak;
  /// In the CPU's operations, reading included.
  double work = 0;
  /// The part of `work` that decodes chunks.
  double decoding = 0;
  /// Operations, apart from `work`, that start passes and rows.
  double overhead = 0;
  std::int64_t uploaded = 0;
  std::int64_t downloaded = 0;
};

/// Where an output goes.
struct Delivery {
  Place place;
  /// Whether it stays there as the result, which is not working memory.
  bool is_result = false;
};

/// `deliveries` has one for each output; with none, they stay on the device as results.
/// `cached_bytes` is the room for decoded chunks.
Demand measure(const Plan& plan, const Regions& regions, Place place,
               std::span<const Delivery> deliveries = {}, std::int64_t cached_bytes = 0);

/// Roughly how long `device` takes; good to a factor of three or so.
double expected_seconds(const Hardware& hardware, double work, std::int64_t moved_bytes);

}  // namespace voxmill::runtime
