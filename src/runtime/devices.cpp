#include "voxmill/runtime/devices.hpp"

#include "backends/cpu/cpu.hpp"
#include "backends/gpu/gpu.hpp"
#include "core/os.hpp"
#include "runtime/background.hpp"

namespace voxmill {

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

void synchronize() {
  runtime::wait_for_background();
  gpu::synchronize_all();
}

void order_stream_after(Place place, std::uintptr_t consumer) {
  if (place.backend == Backend::cuda) gpu::order_stream_after(place, consumer);
}

}  // namespace voxmill
