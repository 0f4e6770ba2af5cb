// Other libraries' arrays, in and out through DLPack without a copy.
#pragma once

#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "python/bindings.hpp"
#include "voxmill/filters/asimage.hpp"

namespace voxmill::python {

/// Which argument of which step a value was given as, for messages.
struct Where {
  std::string_view step;
  std::string_view name;
};

/// The kind of array that a result is returned as. The default is NumPy's.
struct Destination {
  Place place;
  /// The library's `from_dlpack`; null for NumPy.
  nb::handle from_dlpack;
  /// Whether the stream that it names to `__dlpack__` is the one that it works on.
  bool has_current_stream = false;
};

class Regions;

struct Borrowed {
  Array array;
  Destination origin;
  /// Set for an array-like that is read by region; `array` then has only its type and shape.
  std::shared_ptr<const Regions> regions;
};

/// None for what cannot be read in place. `source` is an array on the host or a DLPack capsule.
std::optional<Array> view_of(nb::handle source);

/// The array's own samples, with `axes` as its axes.
Buffer to_buffer(const Array& array, const std::vector<Axis>& axes);

/// The axes of an image in the order of the array that it was made from.
std::vector<Axis> own_axes(const ImageInfo& info, const Description& description);

/// The axes of an array that is to hold an image: its own, or `letters`, which may add or drop axes
/// of length 1.
std::vector<Axis> order_of(std::string_view step, const ImageInfo& info,
                           const std::optional<std::string_view>& letters);

/// The samples of any array, list or number; an `Image` or one of ITK's gives an image.
/// Work that the array's library has queued is ordered before Voxmill's.
std::variant<Image, Borrowed> borrow(nb::handle value, const Where& where);

enum class Access : bool { read, write };

/// A NumPy array with `axes` of a host buffer.
nb::object to_numpy(const Buffer& buffer, const std::vector<Axis>& axes, Access access);

/// A writable array of a buffer at `destination.place`. With no axes, NumPy's is a scalar.
nb::object to_array(const Buffer& buffer, const std::vector<Axis>& axes,
                    const Destination& destination);

/// What `__dlpack__` returns for a buffer on the host or a CUDA device.
nb::object to_capsule(const Buffer& buffer, const std::vector<Axis>& axes, Access access,
                      nb::handle stream, nb::handle max_version);

/// What `__dlpack_device__` returns, and the reverse.
nb::tuple to_dlpack_device(Place place);
Place from_dlpack_device(nb::handle device);

nb::object to_dtype(PixelType type);

/// The first sample of a host buffer as a Python bool, int or float.
nb::object to_scalar(const Buffer& buffer);

void bind_arrays(nb::module_& module);

}  // namespace voxmill::python
