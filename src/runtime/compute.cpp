#include "voxmill/runtime/compute.hpp"

#include <fmt/format.h>

#include <utility>

#include "backends/tally.hpp"
#include "runtime/background.hpp"
#include "runtime/outputs.hpp"
#include "runtime/schedule.hpp"
#include "runtime/settings.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill {

namespace runtime {

Request request_for(const Walk& graph, std::span<const Output> outputs,
                    std::span<const Place> named) {
  Request request{.devices = choose_devices(graph, named, {})};
  for (const auto& [image, sink] : outputs) {
    request.targets.push_back(
        {image,
         {{{}, image.info().shape}},
         sink ? to_sink(image.info(), sink) : to_keep(image, request.devices[0].device->place())});
  }
  return request;
}

std::vector<Output> kept(std::span<const Image> images) {
  std::vector<Output> outputs;
  outputs.reserve(images.size());
  for (const Image& image : images) outputs.push_back({image});
  return outputs;
}

std::vector<Image> images_of(std::span<const Output> outputs) {
  std::vector<Image> images;
  images.reserve(outputs.size());
  for (const Output& output : outputs) images.push_back(output.image);
  return images;
}

}  // namespace runtime

namespace {

void run_outputs(runtime::Walk graph, std::span<const Output> outputs,
                 std::span<const Place> named) {
  runtime::Request request = runtime::request_for(graph, outputs, named);
  runtime::run_request(std::move(graph), std::move(request));
}

Buffer pixels_of(const Image& image, Place place, bool is_copy) {
  runtime::Walk graph = runtime::settled_walk({&image, 1});
  const std::optional<Buffer>& kept = graph.vertices.back().pixels;
  if (kept && kept->place == place && !is_copy) return *kept;
  runtime::ToBuffer outlet(image.info(), place, is_copy);
  const auto work = [&] {
    runtime::Request request{.devices =
                                 runtime::choose_devices(graph, runtime::named_devices(), place)};
    request.targets.push_back(
        {image, {{{}, image.info().shape}}, {std::shared_ptr<void>(), &outlet}});
    runtime::run_request(std::move(graph), std::move(request));
  };
  runtime::run_job(std::ref(work));
  return std::move(outlet.pixels);
}

}  // namespace

std::vector<Image> compute(std::span<const Image> images) {
  std::vector<Image> all(images.begin(), images.end());
  const std::vector<Place> named = runtime::named_devices();
  for (const Place place : named) runtime::device_at(place);
  runtime::Walk graph = runtime::walk(images);
  if (runtime::is_background_idle() && runtime::is_quick(graph, named)) {
    runtime::run_job([&] { run_outputs(std::move(graph), runtime::kept(images), named); });
  } else {
    runtime::start_in_background(
        images, [all, named] { run_outputs(runtime::walk(all), runtime::kept(all), named); });
  }
  return all;
}

Image compute(const Image& image) { return compute(std::span(&image, 1))[0]; }

void compute_into(std::span<const Output> outputs) {
  runtime::Walk graph = runtime::settled_walk(runtime::images_of(outputs));
  runtime::run_job([&] {
    run_outputs(std::move(graph), outputs, runtime::named_devices());
    stop_if_cancelled();
    for (const Output& output : outputs) {
      const Span span("finish");
      if (output.sink) output.sink->finish();
    }
  });
}

Buffer read_pixels(const Image& image, Place place) { return pixels_of(image, place, false); }

Buffer copy_pixels(const Image& image, Place place) { return pixels_of(image, place, true); }

Place place_of(const Image& image) {
  if (const std::vector<Place> named = runtime::named_devices(); !named.empty()) return named[0];
  for (const runtime::Vertex& vertex : runtime::settled_walk({&image, 1}).vertices) {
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
