#include "backends/gpu/gpu.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "backends/gpu/cuda/cuda.hpp"
#include "backends/gpu/gpu_device.hpp"
#include "backends/gpu/opencl/opencl.hpp"
#include "backends/gpu/staging.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::gpu {
namespace {

// Devices are never closed: buffers may be dropped at any point of a program's exit.
struct OpenDevices {
  std::mutex mutex;
  std::vector<GpuDevice*> all;
};

OpenDevices& open_devices() {
  static auto* const devices = new OpenDevices;
  return *devices;
}

std::vector<GpuDevice*> snapshot() {
  const std::lock_guard lock(open_devices().mutex);
  return open_devices().all;
}

Survey take_survey(std::vector<Card> (*list)()) {
  try {
    Survey survey{list(), ""};
    if (survey.cards.empty()) survey.fault = "the driver lists no device";
    return survey;
  } catch (const Error& error) {
    return {{}, error.what()};
  }
}

const Card& usable_card(Place place) {
  const Survey& found = survey(place.backend);
  std::string fault = found.fault;
  if (place.number < std::ssize(found.cards)) {
    fault = found.cards[place.number].fault;
  } else if (fault.empty()) {
    fault =
        "the last is " + to_text(Place{place.backend, static_cast<int>(found.cards.size()) - 1});
  }
  if (!fault.empty())
    throw ValueError(fmt::format("device {} is not available: {}", to_text(place), fault));
  return found.cards[place.number];
}

GpuDevice& open(Place place) {
  auto& [mutex, all] = open_devices();
  const std::lock_guard lock(mutex);
  for (GpuDevice* device : all) {
    if (device->place() == place) return *device;
  }
  const Card& card = usable_card(place);
  const auto open_driver = place.backend == Backend::cuda ? cuda::open : opencl::open;
  return *all.emplace_back(new GpuDevice(place, card, open_driver(place.number)));
}

}  // namespace

const Survey& survey(Backend backend) {
  if (backend == Backend::cuda) {
    static const Survey kCuda = take_survey(cuda::cards);
    return kCuda;
  }
  static const Survey kOpenCl = take_survey(opencl::cards);
  return kOpenCl;
}

Device& device(Place place) { return open(place); }

std::optional<Place> best() {
  for (const Backend backend : {Backend::cuda, Backend::opencl}) {
    const std::vector<Card>& cards = survey(backend).cards;
    for (int number = 0; number < std::ssize(cards); ++number) {
      const Card& card = cards[number];
      if (card.is_gpu && card.fault.empty()) return Place{backend, number};
    }
  }
  return std::nullopt;
}

std::vector<Place> distinct_cards() {
  std::vector<Place> places;
  std::vector<const Card*> taken;
  for (const Backend backend : {Backend::cuda, Backend::opencl}) {
    const std::vector<Card>& cards = survey(backend).cards;
    // Where CUDA works it lists all of NVIDIA's cards that the user has not hidden.
    const bool has_cuda = !places.empty();
    for (int number = 0; number < std::ssize(cards); ++number) {
      const Card& card = cards[number];
      const bool is_taken =
          !card.uuid.empty() && std::ranges::count(taken, card.uuid, &Card::uuid) > 0;
      if (!card.is_gpu || !card.fault.empty() || is_taken || (has_cuda && card.is_nvidia)) continue;
      taken.push_back(&card);
      places.push_back({backend, number});
    }
  }
  return places;
}

std::optional<Buffer> lend_pinned(Place place, PixelType type, const Shape& shape) {
  return open(place).staging().lend(type, shape);
}

bool any_open() { return !snapshot().empty(); }

void synchronize_all() {
  for (GpuDevice* device : snapshot()) device->synchronize();
}

void order_stream_after(Place place, std::uintptr_t consumer) {
  cuda::order_stream_after(open(place).driver(), consumer);
}

}  // namespace voxmill::gpu
