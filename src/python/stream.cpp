// The engine's `Stream`, as `voxmill._stream` drives it: one thread pushes and another pops.
#include "voxmill/runtime/stream.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/stl/vector.h>

#include "python/arguments.hpp"
#include "python/regions.hpp"
#include "python/settings.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/runtime/compute.hpp"

namespace voxmill::python {
namespace {

using namespace nb::literals;

std::string summary(PixelType type, const std::vector<std::int64_t>& shape) {
  return fmt::format("{} of shape ({})", name_of(type), fmt::join(shape, ", "));
}

class Frames {
 public:
  Frames(nb::handle axes, nb::handle spacing, nb::handle unit)
      : settings_(settings_in_force()),
        description_{.axes = to_option<std::string>("stream", "axes", axes),
                     .spacing = to_option<Lengths>("stream", "spacing", spacing),
                     .unit = to_option<Unit>("stream", "unit", unit)} {}
  ~Frames() { close(); }
  Frames(const Frames&) = delete;
  Frames& operator=(const Frames&) = delete;

  /// Plans for frames like `first`. `function` takes an image and returns a list of them.
  void open(nb::handle first, nb::handle function) {
    const Frame frame = borrow(first, {"stream", "frame 0"});
    std::tie(type_, shape_) = kind_of(frame);
    const auto build = [&](const Image& image) {
      std::vector<Image> results;
      with_gil([&] { results = nb::cast<std::vector<Image>>(call_back(function, Image(image))); });
      return results;
    };
    std::shared_ptr<Stream> stream = without_gil([&] {
      const Use use(settings_);
      const ImageInfo info = described(frame).info();
      axes_ = own_axes(info, description_);
      return std::make_shared<Stream>(info, build);
    });
    for (const ImageInfo& info : stream->results()) result_axes_.push_back(info.axes.list());
    stream_ = std::move(stream);
    if (is_closed_) close();
  }

  /// False once it is closed.
  bool push(nb::handle value) {
    const std::string name = fmt::format("frame {}", count_++);
    const Frame frame = borrow(value, {"stream", name});
    if (const auto [type, shape] = kind_of(frame); type != type_ || shape != shape_) {
      const std::string text = fmt::format("stream: {} is {}, but must be {} like the first", name,
                                           summary(type, shape), summary(type_, shape_));
      if (shape == shape_) throw TypeError(text);
      throw ValueError(text);
    }
    return with_stream([&](Stream& stream) { return stream.push(pixels_of(frame, name)); });
  }

  /// The frames in flight can still be popped.
  void finish() {
    with_stream([](Stream& stream) { return stream.close(), true; });
  }

  /// A list of arrays, or None after the last.
  nb::object pop() {
    const auto results = with_stream([](Stream& stream) { return stream.pop(); });
    if (!results) return nb::none();
    nb::list arrays;
    for (std::size_t k = 0; k < results->size(); ++k) {
      arrays.append(to_array((*results)[k], result_axes_[k], {}));
    }
    return arrays;
  }

  /// Drops the frames in flight.
  void close() {
    is_closed_ = true;
    std::shared_ptr<Stream> stream = std::move(stream_);
    if (!stream) return;
    without_gil([&] { std::exchange(stream, nullptr)->close(); });
  }

 private:
  using Frame = std::variant<Image, Borrowed>;

  static std::pair<PixelType, std::vector<std::int64_t>> kind_of(const Frame& frame) {
    if (const auto* image = std::get_if<Image>(&frame)) return {image->dtype(), image->shape()};
    const Array& array = std::get<Borrowed>(frame).array;
    return {array.type, array.shape};
  }

  Image described(const Frame& frame) const {
    const auto* image = std::get_if<Image>(&frame);
    return image != nullptr ? describe("stream", *image, description_)
                            : to_image(std::get<Borrowed>(frame), description_, Copy::no);
  }

  Buffer pixels_of(const Frame& frame, std::string_view name) const {
    // Other programs' bools need a pass, since they may be any non-zero byte.
    if (const auto* plain = std::get_if<Borrowed>(&frame);
        plain && !plain->regions && type_ != PixelType::boolean) {
      return to_buffer(plain->array, axes_);
    }
    const Image image = described(frame);
    if (own_axes(image.info(), description_) != axes_) {
      throw ValueError(
          fmt::format("stream: {} has the axes \"{}\", but must have those of the first", name,
                      image.axes().letters()));
    }
    const Use use(settings_);
    return read_pixels(image);
  }

  /// Runs `work` without the GIL, unless it is closed. The stream's destructor waits for threads
  /// that may need the GIL, so the last user drops it before taking that back.
  template <class Work>
  std::invoke_result_t<Work, Stream&> with_stream(const Work& work) {
    std::shared_ptr<Stream> stream = stream_;
    if (!stream) return {};
    return without_gil([&] { return work(*std::exchange(stream, nullptr)); });
  }

  const Settings settings_;
  const Description description_;
  PixelType type_{};
  std::vector<std::int64_t> shape_;
  std::vector<Axis> axes_;
  std::vector<std::vector<Axis>> result_axes_;
  // The GIL guards these.
  std::shared_ptr<Stream> stream_;
  std::int64_t count_ = 0;
  bool is_closed_ = false;
};

}  // namespace

void bind_stream(nb::module_& module) {
  nb::class_<Frames>(module, "Stream")
      .def(nb::init<nb::handle, nb::handle, nb::handle>(), "axes"_a.none(), "spacing"_a.none(),
           "unit"_a.none())
      .def("open", &Frames::open, "first"_a.none(), "function"_a)
      .def("push", &Frames::push, "frame"_a.none())
      .def("finish", &Frames::finish)
      .def("pop", &Frames::pop)
      .def("close", &Frames::close);
}

}  // namespace voxmill::python
