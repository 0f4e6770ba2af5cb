// The extension module, and its functions that are no steps.
#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/arguments.hpp"
#include "python/bindings.hpp"
#include "python/errors.hpp"
#include "python/regions.hpp"
#include "python/settings.hpp"
#include "voxmill/runtime/compute.hpp"
#include "voxmill/runtime/devices.hpp"

namespace voxmill::python {
namespace {

using namespace nb::literals;

Image python_asimage(nb::handle data, nb::handle axes, nb::handle spacing, nb::handle unit,
                     nb::handle affine, const std::optional<Image>& like, nb::handle labels,
                     const std::optional<bool>& copy) {
  const Description description{.axes = to_option<std::string>("asimage", "axes", axes),
                                .spacing = to_option<Lengths>("asimage", "spacing", spacing),
                                .unit = to_option<Unit>("asimage", "unit", unit),
                                .affine = to_option<Affine>("asimage", "affine", affine),
                                .like = like,
                                .labels = to_option<bool>("asimage", "labels", labels)};
  const std::variant<Image, Borrowed> given = borrow(data, {"asimage", "data"});
  if (const auto* image = std::get_if<Image>(&given))
    return describe("asimage", *image, description);
  const auto& borrowed = std::get<Borrowed>(given);
  return without_gil([&] {
    const Image image = to_image(borrowed, description, Copy{copy.value_or(true)});
    return borrowed.regions && copy.value_or(false) ? detached(image) : image;
  });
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

std::vector<void (*)(nb::module_&)>& bindings() {
  static std::vector<void (*)(nb::module_&)> all;
  return all;
}

}  // namespace

Binding::Binding(void (*bind)(nb::module_& module)) { bindings().push_back(bind); }

}  // namespace voxmill::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace voxmill::python;
  nb::set_leak_warnings(false);
  module.attr("__version__") = VOXMILL_VERSION;
  bind_errors(module);
  bind_arrays(module);
  bind_image(module);
  bind_functions(module);
  for (const auto bind : bindings()) bind(module);
  bind_runtime(module);
  bind_settings(module);
  bind_stream(module);
  bind_interrupts();
  module.def(
      "asimage", python_asimage, "data"_a.none(), nb::kw_only(), "axes"_a = nb::none(),
      "spacing"_a = nb::none(), "unit"_a = nb::none(), "affine"_a = nb::none(),
      "like"_a = nb::none(), "labels"_a = nb::none(), "copy"_a = nb::none(),
      R"(Makes a lazy image of an array, an array-like, a SimpleITK or `itk` image, or an Image.

An array-like has `shape`, `dtype` and slicing, as a memory map, an h5py dataset, a zarr array and a
Dask array do. It is read a region at a time, from other threads.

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
    The default takes a snapshot of an array in memory, and borrows an array-like. What is borrowed
    must not change.)");
}
