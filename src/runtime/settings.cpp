#include "runtime/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "backends/gpu/gpu.hpp"
#include "core/os.hpp"
#include "runtime/choice.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill {
namespace {

thread_local Settings in_force;
std::atomic<void (*)()> interrupt_check = nullptr;

Place parse_device(std::string_view name) {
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
  throw ValueError(
      fmt::format("unknown device {:?}; it must be cpu, cuda:N, opencl:N, a list of these with "
                  "commas, all or auto (see `voxmill devices`)",
                  name));
}

std::vector<Place> parse_devices(std::string_view text) {
  if (text == "auto") return {};
  std::vector<Place> places;
  if (text == "all") {
    places = gpu::distinct_cards();
    places.emplace_back();
    return places;
  }
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    start = std::min(text.find_first_not_of(' ', start), end);
    const Place place = parse_device(text.substr(start, end - start));
    if (std::ranges::count(places, place) == 0) places.push_back(place);
    start = end + 1;
  }
  return places;
}

}  // namespace

Use::Use(Settings settings) : previous_(in_force) {
  if (settings.memory.value_or(1) <= 0) {
    throw ValueError(
        fmt::format("memory is {}, but must be a positive size such as 2GB", *settings.memory));
  }
  if (settings.device) {
    for (const Place place : parse_devices(*settings.device)) runtime::device_at(place);
    in_force.device = std::move(settings.device);
  }
  if (settings.memory) in_force.memory = settings.memory;
  if (settings.trace) in_force.trace = std::move(settings.trace);
  if (settings.progress) in_force.progress = std::move(settings.progress);
}

Use::~Use() { in_force = std::move(previous_); }

void set_interrupt_check(void (*check)()) { interrupt_check = check; }

namespace runtime {

std::vector<Place> named_devices() {
  if (in_force.device) return parse_devices(*in_force.device);
  return parse_devices(os::environment("VOXMILL_DEVICE").value_or("auto"));
}

void configure(Job& job) {
  job.memory = in_force.memory;
  job.trace = in_force.trace;
  if (job.memory) return;
  if (const auto text = os::environment("VOXMILL_MEMORY")) job.memory = parse_bytes(*text);
}

void check_interrupt() {
  if (const auto check = interrupt_check.load()) check();
}

// The callback is out of force while it runs, so that it may compute images too.
void tell_progress(const Job& job) {
  if (!in_force.progress || job.total == 0) return;
  const Use restore(Settings{});
  const std::chrono::duration<double> time = Trace::Clock::now() - job.start;
  std::exchange(in_force.progress,
                nullptr)({std::min(job.done.load(), job.total.load()), job.total, time.count()});
}

void report(const Job& job) {
  check_interrupt();
  tell_progress(job);
}

void run_job(const std::function<void()>& work) {
  Job job;
  configure(job);
  job.poll = [&job] { report(job); };
  try {
    const Job::Scope scope(&job);
    work();
  } catch (...) {
    job.rethrow();
    throw;
  }
  job.rethrow();
  tell_progress(job);
}

}  // namespace runtime
}  // namespace voxmill
