#include "python/arrays.hpp"

#include <fmt/format.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <optional>

#include "python/loans.hpp"
#include "python/regions.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/runtime/devices.hpp"

namespace voxmill::python {
namespace {

using namespace nb::literals;
using Tensor = nb::ndarray<nb::ro>;

constexpr std::intptr_t kLegacyStream = 1;
constexpr std::intptr_t kNoOrdering = -1;

Imported numpy_array("numpy", "ndarray");
Imported numpy_dtype("numpy", "dtype");
Imported dlpack_library("voxmill._arrays", "dlpack_library");
Imported host_capsule("voxmill._arrays", "host_capsule");
Imported normalise("voxmill._arrays", "normalise");

nb::dlpack::dtype dlpack_type(PixelType type) {
  return with_sample(type, [](auto zero) { return nb::dtype<decltype(zero)>(); });
}

std::optional<PixelType> pixel_type(nb::dlpack::dtype dtype) {
  for (std::size_t i = 0; i < names_of(PixelType{}).size(); ++i) {
    if (dlpack_type(PixelType(i)) == dtype) return PixelType(i);
  }
  return std::nullopt;
}

std::optional<Place> known_place(int device_type, int number) {
  switch (device_type) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value:
      return Place{};
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value:
      return Place{Backend::cuda, number};
    default:
      return std::nullopt;
  }
}

int device_type_of(Place place) {
  return place.is_host() ? nb::device::cpu::value : nb::device::cuda::value;
}

/// How arrays of one type, other than NumPy's, are exchanged.
struct Library {
  nb::handle from_dlpack;
  /// Spares asking each array for its device, which costs a call to the driver.
  bool only_cuda = false;
  bool has_current_stream = false;
};

/// Asks Python once for each type. The GIL guards the table, and its objects are never released.
Library library_of(nb::handle array) {
  static std::vector<std::pair<nb::handle, Library>> known;
  for (const auto& [type, library] : known) {
    if (type.is(array.type())) return library;
  }
  const nb::object found = (*dlpack_library)(array);
  if (found.is_none()) return {};
  const Library library{nb::object(found[0]).release(), nb::cast<bool>(found[1]),
                        nb::cast<bool>(found[2])};
  known.emplace_back(array.type().inc_ref(), library);
  return library;
}

nb::object capsule_of(nb::handle value, const Library& library, const Where& where) {
  try {
    const bool on_host =
        !library.only_cuda && from_dlpack_device(value.attr("__dlpack_device__")()).is_host();
    return on_host ? (*host_capsule)(value) : value.attr("__dlpack__")("stream"_a = kLegacyStream);
  } catch (const nb::python_error& error) {
    // As for a tensor that requires gradients or is sparse.
    if (!error.matches(PyExc_BufferError) &&
        !(error.matches(PyExc_RuntimeError) &&
          nb::getattr(value, "requires_grad", nb::none()).is(Py_True))) {
      throw;
    }
    throw TypeError(fmt::format("{}: {} cannot be read through DLPack: {}", where.step, where.name,
                                nb::str(error.value()).c_str()));
  }
}

Borrowed borrow_foreign(nb::handle value, const Library& library, const Where& where) {
  std::optional<Array> array = view_of(capsule_of(value, library, where));
  if (!array) {
    throw TypeError(fmt::format(
        "{}: {} has dtype {}, but must hold aligned bools, integers, float32 or float64",
        where.step, where.name, nb::str(nb::getattr(value, "dtype", nb::none())).c_str()));
  }
  if (!array->place.is_host()) guard_input(*array, library.from_dlpack);
  const Destination origin{array->place, library.from_dlpack, library.has_current_stream};
  return {std::move(*array), origin};
}

Borrowed borrow_regions(nb::handle regions) {
  const auto& names = names_of(PixelType{});
  const nb::object name = regions.attr("dtype").attr("name");
  const auto type = std::ranges::find(names, nb::cast<std::string_view>(name)) - names.begin();
  return {.array = {.type = PixelType(type),
                    .shape = nb::cast<std::vector<std::int64_t>>(regions.attr("shape"))},
          .regions = std::make_shared<Regions>(regions)};
}

template <class... Traits>
nb::object wrap(const Buffer& buffer, const std::vector<Axis>& axes) {
  std::array<std::size_t, kAxisCount> shape{};
  Index strides{};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    shape[i] = static_cast<std::size_t>(buffer.shape[axes[i]]);
    strides[i] = buffer.strides[axes[i]];
  }
  using Memory = std::shared_ptr<void>;
  const nb::capsule owner(new Memory(buffer.memory),
                          [](void* memory) noexcept { delete static_cast<Memory*>(memory); });
  return nb::cast(nb::ndarray<Traits...>(buffer.address(), axes.size(), shape.data(), owner,
                                         strides.data(), dlpack_type(buffer.type),
                                         device_type_of(buffer.place), buffer.place.number));
}

/// A result on its way into another library's `from_dlpack`.
struct Export {
  Buffer buffer;
  std::vector<Axis> axes;
};

}  // namespace

std::optional<Array> view_of(nb::handle source) {
  // nanobind takes the GIL to release a tensor, so any thread may drop the owner.
  const auto tensor = std::make_shared<Tensor>();
  if (!nb::try_cast(source, *tensor, false)) return std::nullopt;
  const std::optional<PixelType> type = pixel_type(tensor->dtype());
  const std::optional<Place> place = known_place(tensor->device_type(), tensor->device_id());
  if (!type || !place) return std::nullopt;
  const int size = size_of(*type);
  if (reinterpret_cast<std::uintptr_t>(tensor->data()) % size != 0) return std::nullopt;

  Array array{.data = tensor->data(),
              .type = *type,
              .shape = {tensor->shape_ptr(), tensor->shape_ptr() + tensor->ndim()},
              .strides = {tensor->stride_ptr(), tensor->stride_ptr() + tensor->ndim()},
              .place = *place,
              .owner = tensor};
  // CuPy divides its byte strides as unsigned numbers, so a negative one arrives as a huge one.
  for (std::int64_t& stride : array.strides) {
    stride = static_cast<std::int64_t>(static_cast<std::uint64_t>(stride) * size) / size;
  }
  return array;
}

Buffer to_buffer(const Array& array, const std::vector<Axis>& axes) {
  Buffer buffer{.memory = {array.owner, const_cast<void*>(array.data)},
                .place = array.place,
                .type = array.type,
                .shape = kOneSample};
  for (std::size_t i = 0; i < axes.size(); ++i) buffer.shape[axes[i]] = array.shape[i];
  buffer.strides = dense_strides(buffer.shape);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (array.shape[i] > 1) buffer.strides[axes[i]] = array.strides[i];
  }
  return buffer;
}

std::vector<Axis> own_axes(const ImageInfo& info, const Description& description) {
  return description.axes ? parse_axes(*description.axes) : info.axes.list();
}

std::vector<Axis> order_of(std::string_view step, const ImageInfo& info,
                           const std::optional<std::string_view>& letters) {
  if (!letters) return info.axes.list();
  for (const Axis axis : info.axes.list()) {
    if (Axes(*letters).has(axis) || info.shape[axis] == 1) continue;
    throw ValueError(fmt::format("{}: axes is \"{}\", but must have {}, whose length is {}", step,
                                 *letters, kAxisLetters[axis], info.shape[axis]));
  }
  return parse_axes(*letters);
}

std::variant<Image, Borrowed> borrow(nb::handle value, const Where& where) {
  if (nb::isinstance<Image>(value)) return nb::cast<const Image&>(value);
  if (value.type().is(*numpy_array)) {
    if (std::optional<Array> array = view_of(value)) return Borrowed{std::move(*array)};
  } else if (const Library library = library_of(value); library.from_dlpack) {
    return borrow_foreign(value, library, where);
  }
  const nb::object plain = (*normalise)(value, where.step, where.name);
  if (nb::isinstance<Image>(plain)) return nb::cast<const Image&>(plain);
  if (!nb::isinstance(plain, *numpy_array)) return borrow_regions(plain);
  return Borrowed{view_of(plain).value()};
}

nb::object to_numpy(const Buffer& buffer, const std::vector<Axis>& axes, Access access) {
  nb::object array = access == Access::write ? wrap<nb::numpy>(buffer, axes)
                                             : wrap<nb::numpy, nb::ro>(buffer, axes);
  // These arrive as `longlong`, whose scalars are not instances of `numpy.int64`.
  const bool is_long = !is_float(buffer.type) && size_of(buffer.type) == 8;
  return is_long ? array.attr("view")(to_dtype(buffer.type)) : array;
}

nb::object to_array(const Buffer& buffer, const std::vector<Axis>& axes,
                    const Destination& destination) {
  if (destination.from_dlpack) {
    nb::object array = destination.from_dlpack(Export{buffer, axes});
    if (destination.has_current_stream) note_ordered(destination.from_dlpack, buffer.place);
    return array;
  }
  const nb::object array = to_numpy(buffer, axes, Access::write);
  return axes.empty() ? array[nb::tuple()] : array;
}

nb::object to_capsule(const Buffer& buffer, const std::vector<Axis>& axes, Access access,
                      nb::handle stream, nb::handle max_version) {
  const std::intptr_t consumer =
      buffer.place.is_host() || stream.is_none() ? kLegacyStream : nb::cast<std::intptr_t>(stream);
  // Some consumers call the legacy stream 0.
  const bool is_other = consumer != kLegacyStream && consumer != 0;
  if (is_other && consumer != kNoOrdering) {
    without_gil([&] { order_stream_after(buffer.place, static_cast<std::uintptr_t>(consumer)); });
  }
  const Buffer lent = is_other ? guarded_output(buffer) : buffer;
  const nb::object tensor = access == Access::write ? wrap<nb::array_api>(lent, axes)
                                                    : wrap<nb::array_api, nb::ro>(lent, axes);
  return tensor.attr("__dlpack__")("max_version"_a = max_version);
}

nb::tuple to_dlpack_device(Place place) {
  return nb::make_tuple(device_type_of(place), place.number);
}

Place from_dlpack_device(nb::handle device) {
  const int type = nb::cast<int>(device[0]);
  if (const auto place = known_place(type, nb::cast<int>(device[1]))) return *place;
  throw TypeError(fmt::format("the DLPack device type is {}, but must be the CPU or CUDA", type));
}

nb::object to_dtype(PixelType type) { return (*numpy_dtype)(name_of(type)); }

nb::object to_scalar(const Buffer& buffer) {
  return with_sample(buffer.type,
                     [&](auto zero) { return nb::cast(*buffer.data<decltype(zero)>()); });
}

void bind_arrays(nb::module_& module) {
  nb::class_<Export>(module, "_Export")
      .def("__dlpack_device__",
           [](const Export& self) { return to_dlpack_device(self.buffer.place); })
      .def(
          "__dlpack__",
          [](const Export& self, nb::handle stream, nb::handle max_version, nb::handle /*device*/,
             nb::handle /*copy*/) {
            return to_capsule(self.buffer, self.axes, Access::write, stream, max_version);
          },
          "stream"_a = nb::none(), "max_version"_a = nb::none(), "dl_device"_a = nb::none(),
          "copy"_a = nb::none());
}

}  // namespace voxmill::python
