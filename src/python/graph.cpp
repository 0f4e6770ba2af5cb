// An image's graph as it was at one moment, for pickling and for the tasks of `voxmill._dask`.
// Boxes have all five axes.
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "io/parts.hpp"
#include "io/serial/serial.hpp"
#include "python/regions.hpp"
#include "runtime/background.hpp"
#include "runtime/store.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/runtime/compute.hpp"

namespace voxmill::python {
namespace {

using runtime::Vertex;
using runtime::Walk;

const std::vector<Axis> kFiveAxes(kAllAxes.begin(), kAllAxes.end());

std::string letters_of(const std::vector<Axis>& axes) {
  std::string letters;
  for (const Axis axis : axes) letters += kAxisLetters[axis];
  return letters;
}

/// An array of five axes or `Regions`, and its axes.
nb::object attachment_of(const Vertex& vertex) {
  const graph::Source* any = vertex.source.get();
  if (const auto* source = dynamic_cast<const RegionSource*>(any)) {
    return nb::make_tuple(source->regions().object(), letters_of(source->axes()));
  }
  if (any != nullptr && dynamic_cast<const runtime::Held*>(any) == nullptr) {
    throw TypeError("pickle: the image is made from a stream's frame, which has no pixels to save");
  }
  const Buffer pixels = without_gil([&] { return read_pixels(Image(vertex.node)); });
  return nb::make_tuple(to_numpy(pixels, kFiveAxes, Access::read), kAxisLetters);
}

Image from_attachment(nb::handle data, std::string_view letters) {
  const std::variant<Image, Borrowed> given = borrow(data, {"pickle", "an array"});
  const auto& borrowed = std::get<Borrowed>(given);
  if (borrowed.regions) return to_image(borrowed, {.axes = std::string(letters)}, Copy::no);
  const std::vector<Axis> axes = parse_axes(letters);
  if (axes.size() != borrowed.array.shape.size()) throw ValueError("pickle: the axes do not fit");
  const Buffer pixels = to_buffer(borrowed.array, axes);
  return graph::stored({.type = pixels.type, .shape = pixels.shape}, pixels);
}

nb::tuple save(const Walk& graph) {
  nb::list attached;
  for (const Vertex& vertex : graph.vertices) {
    if (io::is_attached(vertex)) attached.append(attachment_of(vertex));
  }
  const std::vector<std::uint8_t> bytes = without_gil([&] { return io::serialise(graph); });
  return nb::make_tuple(nb::bytes(bytes.data(), bytes.size()), attached);
}

Walk load(const nb::bytes& bytes, const nb::list& attached) {
  std::vector<Image> images;
  for (const nb::handle pair : attached) {
    images.push_back(from_attachment(pair[0], nb::cast<std::string>(pair[1])));
  }
  const std::span all(static_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  return without_gil([&] { return io::deserialise(all, images); });
}

nb::list list_globals(const Walk& graph) {
  nb::list all;
  for (const io::Global& each : without_gil([&] { return io::globals_of(graph); })) {
    all.append(nb::make_tuple(each.number, each.needs,
                              std::pair(each.domain.start, each.domain.shape),
                              graph.vertices[each.number].info().shape, each.merges));
  }
  return all;
}

/// Without bound where other work comes first, or a source is another library's recipe.
double cost(const Image& image) {
  const Walk graph = without_gil([&] { return runtime::walk({&image, 1}); });
  for (const Vertex& vertex : graph.vertices) {
    const auto* source = dynamic_cast<const RegionSource*>(vertex.source.get());
    if (source != nullptr && nb::cast<bool>(source->regions().object().attr("is_lazy")))
      return HUGE_VAL;
  }
  return runtime::is_background_idle() ? io::cost_of(graph) : HUGE_VAL;
}

void bind_graph(nb::module_& module) {
  using Released = nb::call_guard<GilReleased>;
  using Corners = std::pair<Index, Shape>;
  nb::class_<Walk>(module, "Graph")
      .def("__init__",
           [](Walk* self, const Image& image) {
             new (self) Walk(without_gil([&] { return runtime::settled_walk({&image, 1}); }));
           })
      .def("save", save)
      .def_static("load", load)
      .def("image", [](const Walk& self) { return Image(self.vertices[self.outputs[0]].node); })
      .def("globals", list_globals)
      .def(
          "part",
          [](const Walk& self, int number, const Corners& box, const std::map<int, Image>& known) {
            return io::part_of(self, number, {box.first, box.second}, known);
          },
          Released());
  module.def("cost", cost);
}

const Binding kGraph(bind_graph);

}  // namespace
}  // namespace voxmill::python
