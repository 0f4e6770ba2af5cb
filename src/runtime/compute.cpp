#include "voxmill/runtime/compute.hpp"

#include <fmt/format.h>

#include <utility>

#include "backends/tally.hpp"
#include "runtime/choice.hpp"
#include "runtime/chunks.hpp"
#include "runtime/execute.hpp"
#include "runtime/settings.hpp"
#include "runtime/transfer.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill {
namespace {

runtime::Computed compute_for(const Image& image, Place place) {
  runtime::Walk graph = runtime::walk({&image, 1});
  Device& device = runtime::choose_device(graph, place);
  return std::move(runtime::execute(runtime::make_plan(std::move(graph), device), device)[0]);
}

}  // namespace

std::vector<Image> compute(std::span<const Image> images) {
  runtime::Walk graph = runtime::walk(images);
  Device& device = runtime::choose_device(graph, Place{});
  std::vector<runtime::Computed> results =
      runtime::execute(runtime::make_plan(std::move(graph), device), device);
  for (std::size_t k = 0; k < images.size(); ++k) {
    images[k].node()->keep(runtime::move_to(std::move(results[k].buffer), device.place()));
  }
  return {images.begin(), images.end()};
}

void cancel_computing() {}

Image compute(const Image& image) { return compute(std::span(&image, 1))[0]; }

void compute_into(std::span<const Output> outputs) {
  runtime::run_job([&] {
    std::vector<Image> images;
    for (const Output& output : outputs) images.push_back(output.image);
    compute(images);
    for (const auto& [image, sink] : outputs) {
      if (sink) runtime::write_box(*sink, {{}, image.info().shape}, read_pixels(image));
    }
    for (const Output& output : outputs) {
      if (output.sink) output.sink->finish();
    }
  });
}

Buffer read_pixels(const Image& image, Place place) {
  return runtime::move_to(compute_for(image, place).buffer, place);
}

Buffer copy_pixels(const Image& image, Place place) {
  runtime::Computed result = compute_for(image, place);
  if (result.is_fresh && result.buffer.place == place) return std::move(result.buffer);
  return runtime::copy_to(result.buffer, place);
}

Place place_of(const Image& image) {
  if (const std::vector<Place> named = runtime::named_devices(); !named.empty()) return named[0];
  for (const runtime::Vertex& vertex : runtime::walk({&image, 1}).vertices) {
    if (vertex.pixels && !vertex.pixels->place.is_host()) return vertex.pixels->place;
  }
  return {};
}

double to_number(const Image& image) {
  const ImageInfo& info = image.info();
  if (sample_count(info.shape) != 1) {
    throw ValueError(fmt::format("only an image of one sample is a number, but the shape is {}",
                                 to_text(info.shape, info.axes)));
  }
  const Buffer pixel = read_pixels(image);
  return with_sample(pixel.type,
                     [&]<class T>(T /*zero*/) { return static_cast<double>(*pixel.data<T>()); });
}

Counters counters() {
  return {tally.passes, tally.samples, tally.bytes_uploaded, tally.bytes_downloaded,
          tally.kernels_compiled};
}

}  // namespace voxmill
