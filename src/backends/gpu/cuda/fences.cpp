#include "backends/gpu/cuda/fences.hpp"

#include <map>
#include <mutex>

#include "backends/gpu/cuda/api.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::gpu::cuda {
namespace {

struct Fences : Api {
  Fences() {
    const os::Library library({"libcuda.so.1"});
    library.bind(cuStreamQuery, "cuStreamQuery");
    library.bind(cuCtxSynchronize, "cuCtxSynchronize");
    try {
      library.bind(cuCtxRecordEvent, "cuCtxRecordEvent");
      library.bind(cuCtxWaitEvent, "cuCtxWaitEvent");
    } catch (const DeviceError&) {
      cuCtxRecordEvent = nullptr;
    }
  }

  /// Null if the device cannot be opened.
  void* context_of(int number) {
    const std::lock_guard lock(mutex);
    void*& context = contexts[number];
    int device = 0;
    if (context == nullptr && cuDeviceGet(&device, number) == 0) {
      cuDevicePrimaryCtxRetain(&context, device);
    }
    return context;
  }

  int (*cuStreamQuery)(void*) = nullptr;
  int (*cuCtxSynchronize)() = nullptr;
  int (*cuCtxRecordEvent)(void*, void*) = nullptr;
  int (*cuCtxWaitEvent)(void*, void*) = nullptr;
  std::mutex mutex;
  std::map<int, void*> contexts;
};

/// Null without a driver. Never destroyed, since arrays are dropped at any point of an exit.
Fences* fences() {
  static Fences* const kFences = []() -> Fences* {
    try {
      return new Fences;
    } catch (const DeviceError&) {
      return nullptr;
    }
  }();
  return kFences;
}

enum class First : bool { main, all };

bool order_by_event(const Fences& api, void* context, First first) {
  void* event = nullptr;
  if (api.cuCtxRecordEvent == nullptr || api.cuEventCreate(&event, kNoTiming) != 0) return false;
  const bool is_ordered = first == First::main ? api.cuEventRecord(event, nullptr) == 0 &&
                                                     api.cuCtxWaitEvent(context, event) == 0
                                               : api.cuCtxRecordEvent(context, event) == 0 &&
                                                     api.cuStreamWaitEvent(nullptr, event, 0) == 0;
  api.cuEventDestroy(event);
  return is_ordered;
}

void order(int device, First first) {
  Fences* const api = fences();
  void* context = api != nullptr ? api->context_of(device) : nullptr;
  if (context == nullptr || api->cuCtxPushCurrent(context) != 0) return;
  const bool is_done = first == First::main && api->cuStreamQuery(nullptr) == 0;
  if (!is_done && !order_by_event(*api, context, first)) {
    first == First::main ? api->cuStreamSynchronize(nullptr) : api->cuCtxSynchronize();
  }
  api->cuCtxPopCurrent(&context);
}

}  // namespace

void order_all_after_main(int device) noexcept { order(device, First::main); }

void order_main_after_all(int device) noexcept { order(device, First::all); }

}  // namespace voxmill::gpu::cuda
