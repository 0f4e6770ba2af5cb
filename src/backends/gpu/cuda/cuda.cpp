// The main queue is the legacy default stream, which CuPy and PyTorch also use unless told
// otherwise, so that handing arrays back and forth usually needs no event.
#include "backends/gpu/cuda/cuda.hpp"

#include <fmt/format.h>

#include <array>

#include "backends/gpu/cuda/api.hpp"
#include "backends/gpu/cuda/nvrtc.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::gpu::cuda {
namespace {

const Api& api() {
  static const Api kApi;
  return kApi;
}

void check(int status, std::string_view doing) {
  if (status == 0) return;
  const char* reason = nullptr;
  api().cuGetErrorString(status, &reason);
  const std::string message =
      fmt::format("CUDA cannot {}: {}", doing, reason != nullptr ? reason : "unknown error");
  if (status == kOutOfMemory) throw MemoryError(message);
  throw DeviceError(message);
}

// A driver cannot load what a later major version compiles.
const Nvrtc& nvrtc() {
  static const Nvrtc kNvrtc = [] {
    int version = 0;
    check(api().cuDriverGetVersion(&version), "tell its version");
    return Nvrtc(version / 1000);
  }();
  return kNvrtc;
}

int device_handle(int number) {
  int device = 0;
  check(api().cuDeviceGet(&device, number), "find a device");
  return device;
}

// Makes a context current, and afterwards restores the one that the calling program had.
class Current {
 public:
  explicit Current(void* context) { api().cuCtxPushCurrent(context); }
  ~Current() {
    void* context = nullptr;
    api().cuCtxPopCurrent(&context);
  }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
};

class CudaDriver final : public Driver {
 public:
  explicit CudaDriver(int number) : device_(device_handle(number)) {
    check(api().cuDevicePrimaryCtxRetain(&context_, device_), "open the device");
  }

  Limits limits() const override {
    return {attribute(kMultiprocessors), 1024, attribute(kMostSharedBytes)};
  }
  std::string_view prelude() const override { return "prelude_cuda.cl"; }
  std::string identity() const override {
    return fmt::format("{} sm_{}", nvrtc().identity(), architecture());
  }

  Built build(const std::string& source, const Blocks& grid) override {
    std::string binary = nvrtc().compile(source, architecture());
    return {load(binary, grid), std::move(binary)};
  }

  Kernel load(const std::string& binary, const Blocks& grid) override {
    const Current current(context_);
    void* module = nullptr;
    Kernel kernel = nullptr;
    check(api().cuModuleLoadData(&module, binary.data()), "load a kernel");
    check(api().cuModuleGetFunction(&kernel, module, "pass"), "find a kernel");
    check(api().cuFuncSetAttribute(kernel, kDynamicSharedBytes, grid.local_bytes),
          "give a kernel its memory");
    return kernel;
  }

  void launch(Queue queue, Kernel kernel, const Blocks& grid, std::span<void* const> memories,
              std::string_view arguments) override {
    std::vector<void*> values;
    values.reserve(memories.size() + 1);
    for (void* const& memory : memories) values.push_back(const_cast<void**>(&memory));
    values.push_back(const_cast<char*>(arguments.data()));
    const Current current(context_);
    check(api().cuLaunchKernel(kernel, grid.blocks, 1, 1, grid.threads, 1, 1, grid.local_bytes,
                               queue, values.data(), nullptr),
          "launch a kernel");
  }

  void* acquire(std::size_t bytes) override {
    const Current current(context_);
    void* memory = nullptr;
    const int status = api().cuMemAlloc(&memory, bytes);
    if (status == kOutOfMemory) return nullptr;
    check(status, "allocate memory");
    return memory;
  }

  void release(void* memory) override {
    const Current current(context_);
    api().cuMemFree(memory);
  }

  std::optional<std::int64_t> free_memory() override {
    const Current current(context_);
    std::size_t bytes = 0;
    std::size_t total = 0;
    check(api().cuMemGetInfo(&bytes, &total), "tell what memory is free");
    return bytes;
  }

  void* pin(std::size_t bytes) override {
    const Current current(context_);
    void* memory = nullptr;
    check(api().cuMemAllocHost(&memory, bytes), "pin memory");
    return memory;
  }

  Queue add_queue() override {
    const Current current(context_);
    Queue queue = nullptr;
    check(api().cuStreamCreate(&queue, kNonBlocking), "create a stream");
    return queue;
  }

  void copy(Queue queue, const Buffer& from, const Buffer& to) override {
    const Current current(context_);
    enqueue_copy(queue, from, to);
    check(api().cuStreamSynchronize(queue), "copy pixels");
  }

  void start_copy(Queue queue, const Buffer& from, const Buffer& to, Event& done) override {
    const Current current(context_);
    if (done == nullptr) check(api().cuEventCreate(&done, kNoTiming), "create an event");
    enqueue_copy(queue, from, to);
    check(api().cuEventRecord(done, queue), "record an event");
  }

  void wait(Event event) override {
    const Current current(context_);
    check(api().cuEventSynchronize(event), "copy pixels");
  }

  void clear(Queue queue, const Buffer& buffer) override {
    const Current current(context_);
    check(api().cuMemsetD8Async(buffer.address(), 0, buffer.bytes(), queue), "clear memory");
  }

  void synchronize(Queue queue) override {
    const Current current(context_);
    check(api().cuStreamSynchronize(queue), "finish its work");
  }

  void order_after(void* stream) {
    const Current current(context_);
    void* event = nullptr;
    check(api().cuEventCreate(&event, kNoTiming), "create an event");
    int status = api().cuEventRecord(event, nullptr);
    if (status == 0) status = api().cuStreamWaitEvent(stream, event, 0);
    api().cuEventDestroy(event);
    check(status, "order two streams");
  }

 private:
  static void enqueue_copy(Queue queue, const Buffer& from, const Buffer& to) {
    check((from.place.is_host() ? api().cuMemcpyHtoDAsync : api().cuMemcpyDtoHAsync)(
              to.address(), from.address(), to.bytes(), queue),
          "copy pixels");
  }

  int attribute(int which) const {
    int value = 0;
    check(api().cuDeviceGetAttribute(&value, which, device_), "describe the device");
    return value;
  }
  int architecture() const { return 10 * attribute(kMajorVersion) + attribute(kMinorVersion); }

  int device_;
  void* context_ = nullptr;
};

}  // namespace

std::vector<Card> cards() {
  check(api().cuInit(0), "start");
  int count = 0;
  check(api().cuDeviceGetCount(&count), "count its devices");
  nvrtc();
  std::vector<Card> cards;
  for (int number = 0; number < count; ++number) {
    std::array<char, 256> name{};
    std::size_t memory = 0;
    check(api().cuDeviceGetName(name.data(), name.size(), device_handle(number)), "name a device");
    check(api().cuDeviceTotalMem(&memory, device_handle(number)), "describe a device");
    cards.push_back({name.data(), static_cast<std::int64_t>(memory)});
  }
  return cards;
}

std::unique_ptr<Driver> open(int number) { return std::make_unique<CudaDriver>(number); }

void order_stream_after(Driver& driver, std::uintptr_t consumer) {
  if (consumer <= 1) return;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): DLPack passes streams as integers.
  static_cast<CudaDriver&>(driver).order_after(reinterpret_cast<void*>(consumer));
}

}  // namespace voxmill::gpu::cuda
