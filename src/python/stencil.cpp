// What `_stencils.py` needs of the tracer.
#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "python/arguments.hpp"
#include "python/call_built.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/filters/tracing.hpp"

namespace voxmill::python {
namespace {

using namespace nb::literals;

Image neighbour(const Neighbourhood& self, nb::handle key) {
  std::vector<std::int64_t> offsets;
  for (const nb::handle item :
       nb::isinstance<nb::tuple>(key) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key)) {
    if (PyIndex_Check(item.ptr()) == 0) {
      throw TypeError(
          fmt::format("stencil: an offset is of type {}, but must be an integer that is the same "
                      "for every voxel",
                      nb::inst_name(item).c_str()));
    }
    offsets.push_back(PyNumber_AsSsize_t(item.ptr(), nullptr));
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
  }
  return self.at(offsets);
}

void bind_neighbourhood(nb::module_& module) {
  nb::class_<Neighbourhood> type(module, "Neighbourhood",
                                 "An image as seen from the voxel that a stencil computes: `u[0, "
                                 "-1]` is the one to its left.");
  type.attr("__module__") = "voxmill";
  const auto as_tuple = [&](const char* name, auto member, const char* help) {
    type.def_prop_ro(
        name, [member](const Neighbourhood& self) { return nb::tuple(nb::cast((self.*member)())); },
        help);
  };
  type.def("__getitem__", neighbour, "offsets"_a.none());
  as_tuple("channels", &Neighbourhood::channels, "A neighbourhood for each channel.");
  as_tuple("coordinates", &Neighbourhood::coordinates,
           "The voxel's int64 position along each of the stencil's axes.");
  as_tuple("shape", &Neighbourhood::shape, "The image's length along each of them.");
  as_tuple("spacing", &Neighbourhood::spacing, "The distance between voxels along each of them.");
  for (const char* method : {"__array__", "__iter__", "__bool__", "__eq__", "__ne__"}) {
    type.def(method, [](nb::handle /*self*/, const nb::args& /*args*/, const nb::kwargs& /*kw*/) {
      throw TypeError(
          "stencil: a whole image was used as a value; read it at an offset, as in u[0, 0]");
    });
  }
}

Operand to_operand(nb::handle value, const std::string& name) {
  if (nb::isinstance<Image>(value)) return nb::cast<Image>(value);
  const std::optional<Argument> single = to_single(value);
  if (single && !value.is_none() && !nb::isinstance<nb::str>(value))
    return Converter<Operand>::from_argument(*single);
  throw TypeError(
      fmt::format("{}: the function gives a {}, but must give a value such as u[0, 0], a list of "
                  "them for channels, or a tuple of those for several images",
                  name, nb::inst_name(value).c_str()));
}

TracedStencil trace(const std::string& name, const nb::callable& body,
                    const std::vector<Image>& images, nb::handle mode, nb::handle cval,
                    nb::handle axes, bool iterates) {
  const StencilOptions options{to_option<Border>(name.c_str(), "mode", mode).value_or(Border{}),
                               to_option<double>(name.c_str(), "cval", cval).value_or(0),
                               to_option<Axes>(name.c_str(), "axes", axes), name};
  const auto pixels = [&](std::span<const Neighbourhood> inputs) {
    std::vector<TracedPixel> results;
    for (const nb::handle result : body(std::vector(inputs.begin(), inputs.end()))) {
      if (!nb::isinstance<nb::list>(result)) {
        results.emplace_back(to_operand(result, name));
        continue;
      }
      std::vector<Operand> channels;
      for (const nb::handle channel : result) channels.push_back(to_operand(channel, name));
      results.emplace_back(std::move(channels));
    }
    return results;
  };
  return {pixels, images, options, iterates};
}

const Binding kStencils([](nb::module_& module) {
  bind_neighbourhood(module);
  nb::class_<TracedStencil>(module, "TracedStencil")
      .def_static("trace", trace, "name"_a, "body"_a, "images"_a, "mode"_a.none(), "cval"_a.none(),
                  "axes"_a.none(), "iterates"_a)
      .def_static("key",
                  [](const std::vector<Image>& images) {
                    const std::string key = TracedStencil::key(images);
                    return nb::bytes(key.data(), key.size());
                  })
      .def(
          "run",
          [](const TracedStencil& self, const std::vector<Image>& images,
             std::optional<std::int64_t> steps) {
            return steps ? self.iterate(images, *steps) : self.apply(images);
          },
          "images"_a, "steps"_a.none());
  module.def("call_built",
             [](std::string_view name, const nb::dict& images, const nb::callable& build) {
               std::vector<Keyword> values;
               for (const auto [key, value] : images)
                 values.push_back({nb::cast<std::string_view>(key), value});
               return call_built(name, values, [&](const std::vector<Image>& given) {
                 return nb::cast<std::vector<Image>>(build(given));
               });
             });
});

}  // namespace
}  // namespace voxmill::python
