// What "auto" does: it follows the data, or weighs a GPU's overheads against the CPU's time.
#include "runtime/choice.hpp"

#include <algorithm>

#include "backends/cpu/cpu.hpp"
#include "backends/gpu/gpu.hpp"
#include "runtime/settings.hpp"

namespace voxmill::runtime {
namespace {

// Rough costs, from docs/performance.md. They need only be right to a factor of two or so.
constexpr double kOperationsPerCoreSecond = 30e9;
constexpr double kTransferBytesPerSecond = 6e9;
constexpr double kStartSeconds = 1.0;
constexpr double kLaunchSeconds = 1e-3;

double operations_per_sample(const Apply& apply) {
  auto operations = static_cast<double>(apply.program.code.size());
  if (const auto* lines = std::get_if<pattern::Lines>(&apply.pattern)) {
    const bool is_direct = lines->kind == pattern::Lines::Kind::correlate;
    for (const std::int64_t radius : lines->reach()) {
      operations += is_direct ? 2.0 * static_cast<double>(radius) : 3;
    }
  } else if (const auto* rank = std::get_if<pattern::Rank>(&apply.pattern)) {
    double window = 1;
    for (const std::int64_t radius : rank->radius) window *= 2.0 * static_cast<double>(radius) + 1;
    operations += window * size_of(rank->type) * (window <= 27 ? 1 : 4 * size_of(rank->type));
  }
  return operations;
}

double bytes_of(const Vertex& vertex) {
  return static_cast<double>(sample_count(vertex.info().shape)) * size_of(vertex.info().type);
}

Place automatic(const Walk& graph, Place destination) {
  if (!destination.is_host()) return destination;
  double operations = 0;
  double moved = 0;
  double largest = 0;
  const Vertex* resident = nullptr;
  for (const Vertex& vertex : graph.vertices) {
    if (const Apply* apply = vertex.apply()) {
      operations +=
          operations_per_sample(*apply) * static_cast<double>(sample_count(apply->domain));
    } else if (vertex.pixels && !vertex.pixels->place.is_host()) {
      if (resident == nullptr || bytes_of(vertex) > bytes_of(*resident)) resident = &vertex;
    } else if (vertex.inputs.empty()) {
      moved += bytes_of(vertex);
    }
    largest = std::max(largest, bytes_of(vertex));
  }
  if (resident != nullptr && bytes_of(*resident) >= moved) return resident->pixels.value().place;

  for (const int output : graph.outputs) moved += bytes_of(graph.vertices[output]);
  const double gpu_seconds =
      moved / kTransferBytesPerSecond + (gpu::any_open() ? kLaunchSeconds : kStartSeconds);
  if (operations / kOperationsPerCoreSecond / cpu::thread_count() < gpu_seconds) return {};
  // A pass holds its inputs and its output at once, beside what later passes still need.
  return gpu::best(static_cast<std::int64_t>(4 * largest)).value_or(Place{});
}

}  // namespace

Device& device_at(Place place) { return place.is_host() ? cpu::device() : gpu::device(place); }

Device& choose_device(const Walk& graph, Place destination) {
  const std::vector<Place> named = named_devices();
  return device_at(named.empty() ? automatic(graph, destination) : named[0]);
}

}  // namespace voxmill::runtime
