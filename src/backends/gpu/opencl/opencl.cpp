#include "backends/gpu/opencl/opencl.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <mutex>

#include "backends/gpu/opencl/api.hpp"
#include "backends/gpu/opencl/build_log.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::gpu::opencl {
namespace {

const Api& api() {
  static const Api kApi;
  return kApi;
}

void check(cl_int status, std::string_view doing) {
  if (status == CL_SUCCESS) return;
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY) {
    throw MemoryError(fmt::format("OpenCL cannot {}: out of memory", doing));
  }
  throw DeviceError(fmt::format("OpenCL cannot {}: error {}", doing, status));
}

// Zero where the device does not know the property.
template <class T>
T property(cl_device_id device, cl_device_info which) {
  T value{};
  api().clGetDeviceInfo(device, which, sizeof value, &value, nullptr);
  return value;
}

// Asks for the size of some text, and then for the text.
template <class Get, class... Subject>
std::string text(Get get, Subject... subject) {
  std::size_t size = 0;
  get(subject..., 0, nullptr, &size);
  std::string value(size, '\0');
  get(subject..., size, value.data(), nullptr);
  return value.substr(0, value.find('\0'));
}

std::string text_property(cl_device_id device, cl_device_info which) {
  return text(api().clGetDeviceInfo, device, which);
}

bool is_gpu(cl_device_id device) {
  const auto type = property<cl_device_type>(device, CL_DEVICE_TYPE);
  return (type & CL_DEVICE_TYPE_GPU) != 0 && (type & CL_DEVICE_TYPE_CPU) == 0;
}

std::vector<cl_device_id> all_devices() {
  cl_uint count = 0;
  api().clGetPlatformIDs(0, nullptr, &count);
  std::vector<cl_platform_id> platforms(count);
  if (count > 0)
    check(api().clGetPlatformIDs(count, platforms.data(), nullptr), "list its platforms");
  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : platforms) {
    if (api().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS)
      continue;
    devices.resize(devices.size() + count);
    check(api().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count,
                               &devices[devices.size() - count], nullptr),
          "list its devices");
  }
  std::stable_partition(devices.begin(), devices.end(), is_gpu);
  return devices;
}

// Local memory is capped at what GPUs have, so that every device runs the same kernels.
Limits limits_of(cl_device_id device) {
  const std::size_t threads =
      std::bit_floor(property<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE));
  return {static_cast<int>(property<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS)),
          static_cast<int>(std::min<std::size_t>(threads, 1024)),
          static_cast<int>(
              std::min<cl_ulong>(property<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE), 48 << 10))};
}

// What the device lacks to give the same bits as the others.
std::string fault_of(cl_device_id device) {
  constexpr cl_device_fp_config kExact =
      CL_FP_DENORM | CL_FP_FMA | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
  if ((property<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG) & kExact) != kExact) {
    return "its float32 arithmetic is not exactly rounded";
  }
  const std::string extensions = text_property(device, CL_DEVICE_EXTENSIONS);
  for (const char* needed : {"cl_khr_fp64", "cl_khr_int64_base_atomics"}) {
    if (extensions.find(needed) == std::string::npos) return fmt::format("it lacks {}", needed);
  }
  const Limits limits = limits_of(device);
  if (limits.threads < kLeastLimits.threads || limits.local_bytes < kLeastLimits.local_bytes) {
    return "its work groups are too small";
  }
  return "";
}

class OpenClDriver final : public Driver {
 public:
  explicit OpenClDriver(cl_device_id device)
      : device_(device),
        nvidia_generation_(property<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV)),
        options_(fmt::format(
            "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt -DNVIDIA_GENERATION={}",
            nvidia_generation_)) {
    cl_int status = CL_SUCCESS;
    context_ = api().clCreateContext(nullptr, 1, &device_, nullptr, nullptr, &status);
    check(status, "open the device");
    main_queue_ = add_queue();
  }

  Limits limits() const override { return limits_of(device_); }
  std::string_view prelude() const override { return "prelude_opencl.cl"; }
  std::string identity() const override {
    return fmt::format("{} {} {} {}", text_property(device_, CL_DEVICE_NAME),
                       text_property(device_, CL_DEVICE_VERSION),
                       text_property(device_, CL_DRIVER_VERSION), options_);
  }

  Built build(const std::string& source, const Blocks& grid) override {
    const char* text = source.c_str();
    cl_int status = CL_SUCCESS;
    const Program program =
        own(api().clCreateProgramWithSource(context_, 1, &text, nullptr, &status));
    check(status, "create a program");
    Built built{link(program.get(), grid, source), {}};
    std::size_t size = 0;
    check(
        api().clGetProgramInfo(program.get(), CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr),
        "measure a binary");
    built.binary.resize(size);
    char* binary = built.binary.data();
    check(
        api().clGetProgramInfo(program.get(), CL_PROGRAM_BINARIES, sizeof binary, &binary, nullptr),
        "give a binary");
    return built;
  }

  Kernel load(const std::string& binary, const Blocks& grid) override {
    const std::size_t size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    cl_int status = CL_SUCCESS;
    const Program program = own(
        api().clCreateProgramWithBinary(context_, 1, &device_, &size, &bytes, nullptr, &status));
    check(status, "load a binary");
    return link(program.get(), grid);
  }

  void launch(Queue queue, Kernel kernel, const Blocks& grid, std::span<void* const> memories,
              std::string_view arguments) override {
    auto* const function = static_cast<cl_kernel>(kernel);
    const std::size_t threads = grid.threads;
    const std::size_t all_threads = grid.blocks * threads;
    const std::lock_guard lock(enqueuing_);
    cl_uint position = 0;
    for (void* const& memory : memories) {
      check(api().clSetKernelArg(function, position++, sizeof memory, &memory), "pass a buffer");
    }
    check(api().clSetKernelArg(function, position, arguments.size(), arguments.data()),
          "pass arguments");
    check(api().clEnqueueNDRangeKernel(handle(queue), function, 1, nullptr, &all_threads, &threads,
                                       0, nullptr, nullptr),
          "launch a kernel");
    check(api().clFlush(handle(queue)), "start its work");
  }

  void* acquire(std::size_t bytes) override {
    return api().clCreateBuffer(context_, CL_MEM_READ_WRITE, bytes, nullptr, nullptr);
  }

  void release(void* memory) override { api().clReleaseMemObject(static_cast<cl_mem>(memory)); }

  std::optional<std::int64_t> free_memory() override { return std::nullopt; }

  // Drivers pin what they allocate for the host and then map.
  void* pin(std::size_t bytes) override {
    cl_int status = CL_SUCCESS;
    cl_mem buffer = api().clCreateBuffer(context_, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes,
                                         nullptr, &status);
    check(status, "pin memory");
    const std::lock_guard lock(enqueuing_);
    void* memory =
        api().clEnqueueMapBuffer(handle(main_queue_), buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                 0, bytes, 0, nullptr, nullptr, &status);
    check(status, "pin memory");
    return memory;
  }

  Queue add_queue() override {
    cl_int status = CL_SUCCESS;
    Queue queue = api().clCreateCommandQueue(context_, device_, 0, &status);
    check(status, "create a queue");
    return queue;
  }

  void copy(Queue queue, const Buffer& from, const Buffer& to) override {
    Event done = nullptr;
    start_copy(queue, from, to, done);
    const std::unique_ptr<_cl_event, decltype(&clReleaseEvent)> owner(static_cast<cl_event>(done),
                                                                      api().clReleaseEvent);
    wait(done);
  }

  void start_copy(Queue queue, const Buffer& from, const Buffer& to, Event& done) override {
    cl_event event = nullptr;
    const std::lock_guard lock(enqueuing_);
    check(from.place.is_host()
              ? api().clEnqueueWriteBuffer(handle(queue), handle(to), CL_FALSE, start(to),
                                           to.bytes(), from.address(), 0, nullptr, &event)
              : api().clEnqueueReadBuffer(handle(queue), handle(from), CL_FALSE, start(from),
                                          to.bytes(), to.address(), 0, nullptr, &event),
          "copy pixels");
    if (done != nullptr) api().clReleaseEvent(static_cast<cl_event>(done));
    done = event;
    check(api().clFlush(handle(queue)), "start its work");
  }

  void wait(Event event) override {
    auto* const one = static_cast<cl_event>(event);
    check(api().clWaitForEvents(1, &one), "copy pixels");
  }

  void clear(Queue queue, const Buffer& buffer) override {
    const std::uint64_t zero = 0;
    const std::lock_guard lock(enqueuing_);
    check(api().clEnqueueFillBuffer(handle(queue), handle(buffer), &zero, size_of(buffer.type),
                                    start(buffer), buffer.bytes(), 0, nullptr, nullptr),
          "clear memory");
  }

  void synchronize(Queue queue) override {
    check(api().clFinish(handle(queue)), "finish its work");
  }

 private:
  using Program = std::unique_ptr<_cl_program, decltype(&clReleaseProgram)>;

  static Program own(cl_program program) { return {program, api().clReleaseProgram}; }
  static cl_mem handle(const Buffer& buffer) { return static_cast<cl_mem>(buffer.memory.get()); }
  static std::size_t start(const Buffer& buffer) { return buffer.offset * size_of(buffer.type); }

  cl_command_queue handle(Queue queue) const {
    return static_cast<cl_command_queue>(queue != nullptr ? queue : main_queue_);
  }

  Kernel link(cl_program program, const Blocks& grid, const std::string& source = "") {
    std::string options = options_;
    if (nvidia_generation_ > 0)
      options += fmt::format(" -cl-nv-maxrregcount={}", grid.most_registers());
    if (api().clBuildProgram(program, 1, &device_, options.c_str(), nullptr, nullptr) !=
        CL_SUCCESS) {
      throw DeviceError(
          "OpenCL cannot compile a kernel: " +
          with_own_lines(text(api().clGetProgramBuildInfo, program, device_, CL_PROGRAM_BUILD_LOG),
                         source));
    }
    cl_int status = CL_SUCCESS;
    cl_kernel kernel = api().clCreateKernel(program, "pass", &status);
    check(status, "find a kernel");
    return kernel;
  }

  cl_device_id device_;
  cl_uint nvidia_generation_;
  std::string options_;
  cl_context context_ = nullptr;
  Queue main_queue_ = nullptr;
  /// Threads share a kernel's arguments, and PoCL's basic driver deadlocks when two enqueue at
  /// once.
  std::mutex enqueuing_;
};

}  // namespace

std::vector<Card> cards() {
  std::vector<Card> cards;
  for (cl_device_id device : all_devices()) {
    const auto uuid = property<std::array<char, CL_UUID_SIZE_KHR>>(device, CL_DEVICE_UUID_KHR);
    cards.push_back(
        {text_property(device, CL_DEVICE_NAME),
         static_cast<std::int64_t>(property<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE)),
         is_gpu(device), fault_of(device),
         property<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) > 0,
         uuid == decltype(uuid){} ? "" : std::string(uuid.data(), uuid.size())});
  }
  return cards;
}

std::unique_ptr<Driver> open(int number) {
  return std::make_unique<OpenClDriver>(all_devices().at(number));
}

}  // namespace voxmill::gpu::opencl
