#include "voxmill/runtime/devices.hpp"

#include <fmt/format.h>

#include <charconv>
#include <utility>

#include "backends/cpu/cpu.hpp"
#include "backends/gpu/gpu.hpp"
#include "core/os.hpp"
#include "runtime/choice.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill {
namespace {

thread_local std::optional<std::string> chosen;

std::optional<Place> parse_device(std::string_view name) {
  if (name == "auto") return std::nullopt;
  if (name == "cpu") return Place{};
  for (const Backend backend : {Backend::cuda, Backend::opencl}) {
    const std::size_t colon = name.find(':');
    if (name.substr(0, colon) != name_of(backend)) continue;
    Place place{backend, 0};
    if (colon == std::string_view::npos) return place;
    const char* const end = name.data() + name.size();
    const auto [rest, fault] = std::from_chars(name.data() + colon + 1, end, place.number);
    if (fault == std::errc{} && rest == end && place.number >= 0) return place;
  }
  throw ValueError(fmt::format(
      "unknown device \"{}\"; it must be auto, cpu, cuda:N or opencl:N (see `voxmill devices`)",
      name));
}

}  // namespace

std::optional<Place> runtime::named_device() {
  if (chosen) return parse_device(*chosen);
  return parse_device(os::environment("VOXMILL_DEVICE").value_or("auto"));
}

std::vector<DeviceInfo> devices() {
  std::vector<DeviceInfo> all{{"cpu", cpu::description(), true, os::physical_memory()}};
  for (const Backend backend : {Backend::cuda, Backend::opencl}) {
    const gpu::Survey& survey = gpu::survey(backend);
    if (survey.cards.empty()) all.push_back({std::string(name_of(backend)), survey.fault});
    int number = 0;
    for (const gpu::Card& card : survey.cards) {
      all.push_back({to_text(Place{backend, number++}),
                     card.fault.empty() ? card.name : card.name + ": " + card.fault,
                     card.fault.empty(), card.memory});
    }
  }
  return all;
}

Use::Use(std::string_view device) {
  if (const std::optional<Place> place = parse_device(device)) runtime::device_at(*place);
  previous_ = std::exchange(chosen, std::string(device));
}

Use::~Use() { chosen = std::move(previous_); }

void synchronize() { gpu::synchronize_all(); }

void order_stream_after(Place place, std::uintptr_t consumer) {
  if (place.backend == Backend::cuda) gpu::order_stream_after(place, consumer);
}

}  // namespace voxmill
