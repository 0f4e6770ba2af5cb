#include "backends/gpu/layouts.hpp"
#include "backends/gpu/patterns.hpp"
#include "voxmill/graph/operators/dilation.hpp"

namespace voxmill::gpu {
namespace {

void run_envelope(const pattern::Envelope& envelope, GpuDevice& device, const Pass& pass) {
  std::vector<std::int32_t> offsets;
  std::vector<std::byte> heights;
  for (const auto& [offset, height] : envelope.taps) {
    offsets.insert(offsets.end(), offset.begin(), offset.begin() + kC);
    const auto bytes = std::as_bytes(std::span(&height, 1)).first(size_of(envelope.type));
    heights.insert(heights.end(), bytes.begin(), bytes.end());
  }
  Index reaches = envelope.reach();
  for (std::int64_t& reach : reaches) reach = reach > 0 ? 1 : 0;

  Launch launch(pass, {"tiles.cl", "envelope.cl"}, envelope.type);
  launch.set_border(envelope.border, envelope.outside);
  lay_tiles(launch, kY, 1);
  launch.define("REACHES", reaches);
  launch.number("tap_count", std::ssize(envelope.taps));
  launch.attach("offsets", device.upload(PixelType::int32, std::as_bytes(std::span(offsets))));
  launch.table = device.upload(envelope.type, heights);
  device.submit(launch);
}

const Runs<pattern::Envelope> kRuns(&run_envelope);

}  // namespace
}  // namespace voxmill::gpu
