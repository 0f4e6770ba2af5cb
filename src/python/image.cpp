// The class `Image`.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "python/arrays.hpp"
#include "python/bindings.hpp"
#include "python/call.hpp"
#include "python/gil.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/filters/slice.hpp"
#include "voxmill/runtime/compute.hpp"

namespace voxmill::python {
namespace {

using namespace nb::literals;
using Class = nb::class_<Image>;

Imported numpy_array("numpy", "array");
Imported apply_ufunc("voxmill._arrays", "apply_ufunc");
Imported to_sitk("voxmill._itk", "to_sitk");
Imported to_itk("voxmill._itk", "to_itk");
Imported to_dask("voxmill._dask", "to_dask");
Imported to_png("voxmill._display", "to_png");
Imported reduce_image("voxmill._pickles", "reduce_image");

std::vector<double> spacing_of(const Image& image) {
  std::vector<double> spacing;
  for (const Axis axis : (image.axes() & kSpatialAxes).list()) {
    spacing.push_back(image.geometry().spacing(axis));
  }
  return spacing;
}

std::string summary(const Image& image) {
  const ImageInfo& info = image.info();
  std::string text =
      fmt::format("<voxmill.Image {} {}", name_of(info.type), to_text(info.shape, info.axes));
  if (!info.axes.empty()) text += " " + info.axes.letters();
  if (info.geometry.calibrated() && !(info.axes & kSpatialAxes).empty()) {
    text += fmt::format(", spacing {:g} {}", fmt::join(spacing_of(image), "x"),
                        name_of(info.geometry.unit));
  }
  return text + (info.labels ? ", labels>" : ">");
}

void bind_properties(Class& type) {
  type.def_prop_ro(
          "shape", [](const Image& self) { return nb::tuple(nb::cast(self.shape())); },
          "The length of each of `axes`.")
      .def_prop_ro("ndim", [](const Image& self) { return self.shape().size(); })
      .def_prop_ro("size", [](const Image& self) { return sample_count(self.info().shape); })
      .def_prop_ro("dtype", [](const Image& self) { return to_dtype(self.dtype()); })
      .def_prop_ro(
          "axes", [](const Image& self) { return self.axes().letters(); },
          "The letters of \"tzyxc\" that the image has, in that order.")
      .def_prop_ro(
          "spacing", [](const Image& self) { return nb::tuple(nb::cast(spacing_of(self))); },
          "The distance between voxels along each spatial axis, in `unit`.")
      .def_prop_ro(
          "unit",
          [](const Image& self) {
            const Geometry& geometry = self.geometry();
            return geometry.calibrated() ? nb::cast(name_of(geometry.unit)) : nb::none();
          },
          "The unit of `spacing` and `affine`, or None without calibration.")
      .def_prop_ro(
          "affine", [](const Image& self) { return (*numpy_array)(self.geometry().affine); },
          "The 4x4 matrix from the index (x, y, z, 1) to world coordinates, LPS as in ITK.")
      .def_prop_ro(
          "time_step",
          [](const Image& self) {
            const double seconds = self.geometry().time_step;
            return seconds == 0 ? nb::none() : nb::cast(seconds);
          },
          "Seconds between time points, or None if unknown.")
      .def_prop_ro(
          "labels", [](const Image& self) { return self.info().labels; },
          "Whether the values name objects rather than measure something.")
      .def("__repr__", summary)
      .def("_repr_png_", [](nb::handle self) { return (*to_png)(self); })
      .def("__reduce__", [](nb::handle self) { return (*reduce_image)(self); })
      .def("__copy__", [](nb::handle self) { return self; })
      .def("__deepcopy__", [](nb::handle self, nb::handle /*memo*/) { return self; });
}

Subscript to_subscript(nb::handle item) {
  if (PySlice_Check(item.ptr())) {
    Py_ssize_t start = 0;
    Py_ssize_t stop = 0;
    Py_ssize_t step = 0;
    if (PySlice_Unpack(item.ptr(), &start, &stop, &step) != 0) throw nb::python_error();
    return Range{start, stop, step};
  }
  if (PyBool_Check(item.ptr()) || PyIndex_Check(item.ptr()) == 0 ||
      !nb::getattr(item, "ndim", nb::int_(0)).equal(nb::int_(0))) {
    throw TypeError(
        fmt::format("slice: a subscript is of type {}, but must be an integer, a slice or ...; for "
                    "a mask use where",
                    nb::inst_name(item).c_str()));
  }
  const Py_ssize_t position = PyNumber_AsSsize_t(item.ptr(), PyExc_IndexError);
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return std::int64_t{position};
}

Image subscript(const Image& image, nb::handle key) {
  const nb::tuple items =
      nb::isinstance<nb::tuple>(key) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key);
  const std::size_t rank = image.shape().size();
  std::vector<Subscript> subscripts;
  bool expanded = false;
  for (const nb::handle item : items) {
    if (!item.is(nb::ellipsis())) {
      subscripts.push_back(to_subscript(item));
    } else if (std::exchange(expanded, true)) {
      throw nb::index_error("slice: there can be only one ...");
    } else if (items.size() <= rank) {
      subscripts.resize(subscripts.size() + rank + 1 - items.size());
    }
  }
  try {
    return slice(image, subscripts);
  } catch (const ValueError& error) {
    throw nb::index_error(error.what());
  }
}

void bind_parts(Class& type) {
  type.def("__getitem__", subscript, "key"_a.none())
      .def("__len__",
           [](const Image& self) {
             if (self.axes().empty()) throw TypeError("len: the image has no axes");
             return self.shape().front();
           })
      .def(
          "select",
          [](nb::handle self, nb::handle t, nb::handle z, nb::handle y, nb::handle x,
             nb::handle c) {
            return call(find_step("select"), std::array{self, t, z, y, x, c});
          },
          nb::kw_only(), "t"_a = nb::none(), "z"_a = nb::none(), "y"_a = nb::none(),
          "x"_a = nb::none(), "c"_a = nb::none(),
          "One position along each named axis, without those axes.");
}

/// Whether an operator should try `other` rather than leave it to Python.
bool is_operand(nb::handle other) {
  return PyNumber_Check(other.ptr()) != 0 || nb::hasattr(other, "__array__") ||
         nb::hasattr(other, "__dlpack__") || nb::isinstance<nb::list>(other) ||
         nb::isinstance<nb::tuple>(other) ||
         (nb::hasattr(other, "shape") && nb::hasattr(other, "dtype"));
}

void bind_operators(Class& type) {
  const auto binary = [&](const std::string& method, const char* step, bool reflected) {
    const auto apply = [step, reflected](nb::handle self, nb::handle other) {
      if (!is_operand(other)) return nb::borrow(Py_NotImplemented);
      return call(find_step(step), reflected ? std::array{other, self} : std::array{self, other});
    };
    type.def(method.c_str(), apply, nb::is_operator());
  };
  using Names = std::initializer_list<std::pair<const char*, const char*>>;
  for (const auto& [method, step] : Names{{"add", "add"},
                                          {"sub", "subtract"},
                                          {"mul", "multiply"},
                                          {"truediv", "divide"},
                                          {"floordiv", "floor_divide"},
                                          {"mod", "remainder"},
                                          {"pow", "power"},
                                          {"and", "bitwise_and"},
                                          {"or", "bitwise_or"},
                                          {"xor", "bitwise_xor"}}) {
    binary(fmt::format("__{}__", method), step, false);
    binary(fmt::format("__r{}__", method), step, true);
  }
  for (const auto& [method, step] : Names{{"__lt__", "less"},
                                          {"__le__", "less_equal"},
                                          {"__gt__", "greater"},
                                          {"__ge__", "greater_equal"},
                                          {"__eq__", "equal"},
                                          {"__ne__", "not_equal"},
                                          {"__lshift__", "left_shift"},
                                          {"__rshift__", "right_shift"}}) {
    binary(method, step, false);
  }
  for (const auto& [method, step] :
       Names{{"__neg__", "negative"}, {"__abs__", "abs"}, {"__invert__", "invert"}}) {
    type.def(method, [name = step](nb::handle self) { return call(find_step(name), {&self, 1}); });
  }
  type.def("__pos__", [](nb::handle self) { return self; })
      .def(
          "astype",
          [](nb::handle self, nb::handle dtype) {
            return call(find_step("astype"), std::array{self, dtype});
          },
          "dtype"_a, "Converts the samples. To integers, it rounds to nearest and saturates.")
      .def("__array_ufunc__",
           [](nb::handle /*self*/, const nb::args& args, const nb::kwargs& kwargs) {
             return (*apply_ufunc)(*args, **kwargs);
           });
  type.attr("__hash__") = nb::none();
}

/// Only a caller that forbids a copy sees the image's own samples, and then may not write.
Access access_for(const std::optional<bool>& copy) {
  return copy.value_or(true) ? Access::write : Access::read;
}

Buffer pixels_of(const Image& image, Access access, Place place = {}) {
  return without_gil([&] {
    return access == Access::write ? copy_pixels(image, place) : read_pixels(image, place);
  });
}

/// DLPack consumers are offered CUDA memory where the pixels are or will be, else the host's.
Place exported_place(const Image& image) {
  const Place place = without_gil([&] { return place_of(image); });
  return place.backend == Backend::cuda ? place : Place{};
}

void bind_pixels(Class& type) {
  type.def(
          "compute", [](const Image& self) { return without_gil([&] { return compute(self); }); },
          "Starts the work and returns the image at once. It will keep its pixels.")
      .def(
          "explain",
          [](const Image& self) { return decoded(without_gil([&] { return explain(self); })); },
          "What computing the image would take: devices, passes, tiles, transfers and memory.")
      .def(
          "to_numpy",
          [](const Image& self, const std::optional<std::string_view>& axes) {
            const std::vector<Axis> order = order_of("to_numpy", self.info(), axes);
            return to_numpy(pixels_of(self, Access::write), order, Access::write);
          },
          "axes"_a = nb::none(),
          "The pixels as a new array. `axes` reorders, adds or drops axes of length 1, as in "
          "\"czyx\".")
      .def(
          "to_sitk", [](nb::handle self) { return (*to_sitk)(self); },
          "The pixels and the geometry, in millimetres, as a SimpleITK image.")
      .def(
          "to_itk", [](nb::handle self) { return (*to_itk)(self); },
          "The pixels and the geometry, in millimetres, as an `itk` image.")
      .def(
          "to_dask", [](nb::handle self, nb::handle chunks) { return (*to_dask)(self, chunks); },
          "chunks"_a = "auto",
          "A lazy Dask array, each block of which computes its own region of the image.")
      .def(
          "__array__",
          [](const Image& self, nb::handle dtype, const std::optional<bool>& copy) {
            const Access access = access_for(copy);
            const nb::object array = to_numpy(pixels_of(self, access), self.axes().list(), access);
            return dtype.is_none() ? array : array.attr("astype")(dtype, "copy"_a = false);
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__",
           [](const Image& self) { return to_dlpack_device(exported_place(self)); })
      .def(
          "__dlpack__",
          [](const Image& self, nb::handle stream, nb::handle max_version, nb::handle device,
             const std::optional<bool>& copy) {
            const Place place =
                device.is_none() ? exported_place(self) : from_dlpack_device(device);
            const Access access = access_for(copy);
            return to_capsule(pixels_of(self, access, place), self.axes().list(), access, stream,
                              max_version);
          },
          nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
          "dl_device"_a = nb::none(), "copy"_a = nb::none());
}

template <class Refusal = TypeError>
nb::object only_sample(const Image& image, std::string_view asker) {
  if (sample_count(image.info().shape) != 1) {
    throw Refusal(fmt::format("{}: the image is {}, but must have one sample", asker,
                              to_text(image.info().shape, image.axes())));
  }
  return to_scalar(pixels_of(image, Access::read));
}

/// A threshold or a statistic is a lazy image, and acts as the number that it holds.
void bind_number(Class& type) {
  const auto format = [](const Image& self, const nb::str& spec) {
    if (spec.equal(nb::str(""))) {
      if (sample_count(self.info().shape) != 1) return decoded(summary(self));
      // NumPy's scalar prints a float32 without the digits that widening it would add.
      return nb::object(nb::str(to_dtype(self.dtype()).attr("type")(only_sample(self, "str"))));
    }
    return checked(PyObject_Format(only_sample(self, "format").ptr(), spec.ptr()));
  };
  type.def(
          "item", [](const Image& self) { return only_sample(self, "item"); },
          "The value of an image of one sample.")
      .def("__float__", [](const Image& self) { return nb::float_(only_sample(self, "float")); })
      .def("__int__",
           [](const Image& self) { return checked(PyNumber_Long(only_sample(self, "int").ptr())); })
      .def("__bool__",
           [](const Image& self) { return nb::bool_(only_sample<ValueError>(self, "bool")); })
      .def("__format__", format)
      .def("__str__", [format](const Image& self) { return format(self, nb::str("")); });
}

}  // namespace

void bind_image(nb::module_& module) {
  Class type(module, "Image",
             "An immutable, lazy image with its axes and geometry.\n\n"
             "Steps on images only build a recipe, which runs, fused, when pixels are asked for.\n"
             "Make one with `read` or `asimage`.",
             nb::is_weak_referenceable());
  type.attr("__module__") = "voxmill";
  bind_properties(type);
  bind_parts(type);
  bind_operators(type);
  bind_pixels(type);
  bind_number(type);
}

}  // namespace voxmill::python
