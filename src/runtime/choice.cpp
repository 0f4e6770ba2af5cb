// "auto" follows the data, or weighs a GPU's overheads against the CPU's time.
#include "runtime/choice.hpp"

#include <algorithm>

#include "backends/cpu/cpu.hpp"
#include "backends/cpu/forms.hpp"
#include "backends/gpu/gpu.hpp"
#include "runtime/demand.hpp"
#include "runtime/kernels.hpp"

namespace voxmill::runtime {
namespace {

constexpr double kStartSeconds = 1.0;
constexpr double kLaunchSeconds = 1e-3;

// A job before fusion.
class Estimate {
 public:
  explicit Estimate(const Walk& graph) {
    const Plan outline = make_outline(graph);
    std::vector<Wanted> wanted;
    for (const int output : graph.outputs) wanted.push_back({{{}, outline.stages[output].shape()}});
    const Regions regions = find_regions(outline, wanted);
    for (std::size_t number = 0; number < regions.size(); ++number) {
      const Vertex& vertex = graph.vertices[number];
      if (!regions[number].box) continue;
      const std::int64_t bytes =
          sample_count(regions[number].box->shape) * size_of(vertex.info().type);
      work_ += outline.stages[number].traits.operations *
               static_cast<double>(sample_count(regions[number].domain.shape));
      if (launches(outline.stages[number], regions[number]))
        work_ += kernel_work(*vertex.kernel()->call, regions[number].domain);
      if (vertex.is_leaf())
        inputs_.emplace_back(vertex.pixels ? vertex.pixels->place : Place{}, bytes);
      if (std::ranges::count(graph.outputs, number) > 0) output_bytes_ += bytes;
    }
  }

  double seconds(const Hardware& hardware, Place place, Place destination) const {
    return expected_seconds(hardware, work_,
                            bytes_away_from(place) + (place == destination ? 0 : output_bytes_));
  }

  std::int64_t bytes_away_from(Place place) const {
    std::int64_t total = 0;
    for (const auto& [home, bytes] : inputs_) total += home == place ? 0 : bytes;
    return total;
  }

  /// The place that has the most of the input.
  Place home() const {
    Place best;
    for (const auto& [place, bytes] : inputs_) {
      if (!place.is_host() && bytes_away_from(place) <= bytes_away_from(best)) best = place;
    }
    return best;
  }

 private:
  double work_ = 0;
  std::vector<std::pair<Place, std::int64_t>> inputs_;
  std::int64_t output_bytes_ = 0;
};

// A raw kernel of the graph that the CPU cannot run.
const KernelCode* find_formless(const Walk& graph) {
  for (const Vertex& vertex : graph.vertices) {
    const KernelOutput* kernel = vertex.kernel();
    if (kernel != nullptr && !cpu::has_form(*kernel->call->code)) return kernel->call->code.get();
  }
  return nullptr;
}

Place any_with_compiler(const KernelCode& code) {
  if (const std::optional<Place> best = gpu::best()) return *best;
  const std::vector<gpu::Card>& cards = gpu::survey(Backend::opencl).cards;
  const auto usable = std::ranges::find(cards, "", &gpu::Card::fault);
  if (usable == cards.end()) cpu::refuse_without_form(code);
  return {Backend::opencl, static_cast<int>(usable - cards.begin())};
}

Place automatic(const Walk& graph, Place destination, bool repeats) {
  if (!destination.is_host()) return destination;
  const Estimate estimate(graph);
  if (!estimate.home().is_host()) return estimate.home();
  if (const KernelCode* code = find_formless(graph)) return any_with_compiler(*code);
  constexpr Hardware kUsualGpu{Hardware::Kind::gpu, 40};
  const double gpu_seconds = estimate.seconds(kUsualGpu, {Backend::cuda}, {}) +
                             (repeats || gpu::any_open() ? kLaunchSeconds : kStartSeconds);
  if (estimate.seconds(cpu::device().hardware(), {}, {}) < gpu_seconds) return {};
  return gpu::best().value_or(Place{});
}

}  // namespace

Device& device_at(Place place) { return place.is_host() ? cpu::device() : gpu::device(place); }

std::vector<Candidate> choose_devices(const Walk& graph, std::span<const Place> named,
                                      Place destination, bool repeats) {
  const bool has_cpu = std::ranges::any_of(named, &Place::is_host);
  if (const KernelCode* code = has_cpu ? find_formless(graph) : nullptr) {
    std::vector<Place> others(named.begin(), named.end());
    std::erase(others, Place{});
    if (others.empty()) cpu::refuse_without_form(*code);
    return choose_devices(graph, others, destination, repeats);
  }
  if (named.size() <= 1)
    return {{&device_at(named.empty() ? automatic(graph, destination, repeats) : named[0])}};
  const Estimate estimate(graph);
  std::vector<Candidate> all;
  for (const Place place : named) {
    Device& device = device_at(place);
    const double launching = place.is_host() ? 1e-6 : kLaunchSeconds / 10;
    all.push_back(
        {&device, 1 / (estimate.seconds(device.hardware(), place, destination) + launching)});
  }
  std::stable_sort(all.begin(), all.end(),
                   [](const Candidate& a, const Candidate& b) { return a.speed > b.speed; });

  // Copying to and from a GPU may take every core.
  const Candidate leader = all[0];
  int free_cores = leader.device->hardware().kind == Hardware::Kind::gpu ? 0 : cpu::thread_count();
  for (Candidate& candidate : all) {
    const Hardware hardware = candidate.device->hardware();
    candidate.speed /= leader.speed;
    if (hardware.kind != Hardware::Kind::gpu) free_cores -= hardware.units;
    // Two back ends may list one card.
    const bool is_twin = candidate.device->place().backend != leader.device->place().backend &&
                         hardware.units == leader.device->hardware().units;
    candidate.contends = candidate.device != leader.device &&
                         (hardware.kind == Hardware::Kind::gpu ? is_twin : free_cores < 0);
  }
  return all;
}

bool is_quick(const Walk& graph, std::span<const Place> named) {
  if (named.size() > 1 || std::ranges::any_of(graph.vertices, [](const Vertex& vertex) {
        return vertex.source != nullptr;
      }))
    return false;
  const Estimate estimate(graph);
  const Place place = named.empty() ? estimate.home() : named[0];
  if (place.is_host())
    return estimate.seconds(cpu::device().hardware(), place, place) < kLaunchSeconds;
  return place == estimate.home() && estimate.bytes_away_from(place) < 1 << 20;
}

}  // namespace voxmill::runtime
