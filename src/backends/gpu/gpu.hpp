// The CUDA and OpenCL devices, as the runtime sees them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "backends/device.hpp"

namespace voxmill::gpu {

struct Card {
  std::string name;
  std::int64_t memory = 0;
  /// False for an OpenCL device that is the host's own processor.
  bool is_gpu = true;
  /// Why it cannot be used; empty if it can.
  std::string fault;
  bool is_nvidia = true;
  /// The same on every OpenCL platform that lists this hardware; empty if the driver does not say.
  std::string uuid;
};

struct Survey {
  std::vector<Card> cards;
  /// Why there are no cards.
  std::string fault;
};

/// Starts the back end's driver on first use.
const Survey& survey(Backend backend);

/// Opens the device on first use. A missing one is a `ValueError`.
Device& device(Place place);

/// The first usable GPU, CUDA's before OpenCL's.
std::optional<Place> best();

/// Every usable GPU once, through CUDA where OpenCL lists it too.
std::vector<Place> distinct_cards();

/// See `Staging::lend`.
std::optional<Buffer> lend_pinned(Place place, PixelType type, const Shape& shape);

bool any_open();
void synchronize_all();
void order_stream_after(Place place, std::uintptr_t consumer);

}  // namespace voxmill::gpu
