#include "backends/gpu/gpu.hpp"

#include "voxmill/core/error.hpp"

namespace voxmill::gpu {

const Survey& survey(Backend /*backend*/) {
  static const Survey kNone{{}, "this build has no driver for it"};
  return kNone;
}
Device& device(Place place) { throw ValueError("device " + to_text(place) + " is missing"); }
std::optional<Place> best(std::int64_t /*memory*/) { return std::nullopt; }
bool any_open() { return false; }
void synchronize_all() {}
void order_stream_after(Place /*place*/, std::uintptr_t /*consumer*/) {}

}  // namespace voxmill::gpu
