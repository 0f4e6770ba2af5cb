// The extension module, and its functions that are no steps.
#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "filters/declare.hpp"
#include "python/arguments.hpp"
#include "python/bindings.hpp"
#include "python/errors.hpp"
#include "python/gil.hpp"
#include "python/settings.hpp"
#include "voxmill/runtime/compute.hpp"
#include "voxmill/runtime/devices.hpp"

namespace voxmill::python {
namespace {

using namespace nb::literals;

Imported numpy_memmap("numpy", "memmap");

template <class T>
std::optional<T> asimage_option(const char* name, nb::handle value) {
  if (value.is_none()) return std::nullopt;
  Parameter parameter{.name = name};
  Converter<T>::describe(parameter);
  const Argument argument = to_argument(value, parameter, "asimage");
  try {
    return Converter<T>::from_argument(argument);
  } catch (const Error&) {
    refuse("asimage", name, to_text(argument), parameter.takes);
  }
}

Image python_asimage(nb::handle data, nb::handle axes, nb::handle spacing, nb::handle unit,
                     nb::handle affine, const std::optional<Image>& like, nb::handle labels,
                     const std::optional<bool>& copy) {
  const Description description{.axes = asimage_option<std::string>("axes", axes),
                                .spacing = asimage_option<Lengths>("spacing", spacing),
                                .unit = asimage_option<Unit>("unit", unit),
                                .affine = asimage_option<Affine>("affine", affine),
                                .like = like,
                                .labels = asimage_option<bool>("labels", labels)};
  const std::variant<Image, Borrowed> given = borrow(data, {"asimage", "data"});
  if (const auto* image = std::get_if<Image>(&given))
    return describe("asimage", *image, description);
  // The copy of a memory map keeps its class, but has no file.
  const bool is_mapped = nb::isinstance(data, *numpy_memmap) && !data.attr("filename").is_none();
  const Copy snapshot{copy.value_or(!is_mapped)};
  return without_gil(
      [&] { return asimage(std::get<Borrowed>(given).array, description, snapshot); });
}

std::vector<Image> to_images(std::string_view step, const nb::args& given) {
  std::vector<Image> images;
  for (const nb::handle image : given) {
    if (!nb::isinstance<Image>(image)) {
      throw TypeError(fmt::format("{}: an argument is of type {}, but must be an Image", step,
                                  nb::inst_name(image).c_str()));
    }
    images.push_back(nb::cast<const Image&>(image));
  }
  return images;
}

nb::object python_compute(const nb::args& given) {
  const std::vector<Image> images = to_images("compute", given);
  const nb::object results = nb::cast(without_gil([&] { return compute(images); }));
  return images.size() == 1 ? results[0] : nb::object(nb::tuple(results));
}

nb::object python_explain(const nb::args& given) {
  const std::vector<Image> images = to_images("explain", given);
  return decoded(without_gil([&] { return explain(images); }));
}

void bind_runtime(nb::module_& module) {
  using Released = nb::call_guard<GilReleased>;
  nb::class_<DeviceInfo>(module, "Device", "A device, or a back end that is off.")
      .def_ro("name", &DeviceInfo::name, "What `use` takes.")
      .def_ro("description", &DeviceInfo::description, "The hardware, or why it is not available.")
      .def_ro("available", &DeviceInfo::available)
      .def_ro("memory", &DeviceInfo::memory, "Bytes.")
      .def("__repr__", [](const DeviceInfo& self) {
        return "<voxmill.Device " + self.name + (self.available ? ": " : " is off: ") +
               self.description + ">";
      });

  module.def("devices", devices, Released(), "Every device, and every back end that is off.");
  module.def("synchronize", synchronize, Released(),
             "Waits for all that `compute` started, and raises a failure that nothing has yet.");
  module.def(
      "compute", python_compute,
      "Starts the work for the images together, so that what they share runs once.\n\n"
      "They are returned at once, as a tuple or, if there is one, alone. They keep their pixels:\n"
      "on the device if the budget has room, else on the host or on disk. A failure is raised by\n"
      "their next use.");
  module.def("explain", python_explain,
             "What computing the images together would take: devices, passes, tiles, transfers "
             "and memory.");
  module.def("counters", [] {
    const Counters totals = counters();
    nb::dict result;
    result["passes"] = totals.passes;
    result["samples"] = totals.samples;
    result["bytes_uploaded"] = totals.bytes_uploaded;
    result["bytes_downloaded"] = totals.bytes_downloaded;
    result["kernels_compiled"] = totals.kernels_compiled;
    return result;
  });
}

}  // namespace
}  // namespace voxmill::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace voxmill::python;
  nb::set_leak_warnings(false);
  module.attr("__version__") = VOXMILL_VERSION;
  bind_errors(module);
  bind_arrays(module);
  bind_image(module);
  bind_functions(module);
  bind_runtime(module);
  bind_settings(module);
  bind_interrupts();
  module.def("asimage", python_asimage, "data"_a.none(), nb::kw_only(), "axes"_a = nb::none(),
             "spacing"_a = nb::none(), "unit"_a = nb::none(), "affine"_a = nb::none(),
             "like"_a = nb::none(), "labels"_a = nb::none(), "copy"_a = nb::none(),
             R"(Makes a lazy image of an array, a SimpleITK image or another image.

Parameters
----------
axes : text
    A letter of "tzyxc" for each axis, in the data's own order. Without it, rank 1 to 3 is spatial.
spacing : a length, or one for each spatial axis in the order zyx
    A bare number is in `unit`.
unit : "nm", "um", "mm", "cm" or "m"
    The default is the image's own, or that of the spacing, or millimetres.
affine : a 4x4 matrix
    From the index (x, y, z, 1) to world coordinates, LPS as in ITK.
like : an image of the same spatial shape
    Gives the geometry.
labels : bool
    Whether the values name objects.
copy : bool
    The default takes a snapshot of anything but a memory map. False borrows the data, which must
    then not change.)");
}
