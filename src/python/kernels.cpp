// Raw kernels. python/voxmill/_kernels.py finds their sources and makes the options plain.
#include <fmt/format.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "python/arguments.hpp"
#include "python/gil.hpp"
#include "python/regions.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/filters/kernel.hpp"
#include "voxmill/runtime/compute.hpp"

namespace voxmill::python {
namespace {

using Integers = std::vector<std::int64_t>;

class Call {
 public:
  Call(const Kernel& kernel, const nb::args& positional, const nb::kwargs& named)
      : kernel_(kernel), values_(kernel.parameters().size()) {
    if (positional.size() > values_.size()) {
      throw TypeError(fmt::format("{}: there are {} arguments, but it takes {}", kernel.name(),
                                  positional.size(), values_.size()));
    }
    for (std::size_t k = 0; k < positional.size(); ++k) values_[k] = positional[k];
    for (const auto [key, value] : named) add_keyword(nb::cast<std::string>(key), value);
    for (std::size_t k = 0; k < values_.size(); ++k) add_argument(k);
  }

  // Arrays alone give arrays at once, as with any step.
  nb::object run() {
    const bool is_lazy = !images_.empty() || arrays_.empty();
    const auto on_device = std::ranges::find_if(
        arrays_, [](const auto& array) { return !array.second.origin.place.is_host(); });
    const Destination destination =
        is_lazy ? Destination{}
                : (on_device != arrays_.end() ? *on_device : arrays_[0]).second.origin;
    std::vector<Image> outputs;
    std::vector<Buffer> pixels;
    without_gil([&] {
      for (const auto& [k, array] : arrays_)
        operands_[k] = to_image(array, description_of(k, array), is_lazy ? Copy::yes : Copy::no);
      outputs = kernel_(operands_, launch_);
      if (is_lazy) return;
      if (outputs.size() > 1) {
        std::vector<Output> together;
        together.reserve(outputs.size());
        for (const Image& output : outputs) together.push_back({output});
        compute_into(together);
      }
      for (const Image& output : outputs) pixels.push_back(copy_pixels(output, destination.place));
    });
    nb::list results;
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      results.append(is_lazy ? nb::cast(outputs[k])
                             : to_array(pixels[k], outputs[k].axes().list(), destination));
    }
    return outputs.size() == 1 ? nb::object(results[0]) : nb::object(nb::tuple(results));
  }

 private:
  [[noreturn]] void refuse_type(std::string_view name, nb::handle value,
                                std::string_view allowed) const {
    throw TypeError(fmt::format("{}: {} is of type {}, but must be {}", kernel_.name(), name,
                                nb::inst_name(value).c_str(), allowed));
  }

  std::int64_t whole(std::string_view name, nb::handle value) const {
    std::int64_t number = 0;
    if (!nb::try_cast(value, number)) refuse_type(name, value, "a whole number of 64 bits");
    return number;
  }

  Integers lengths(std::string_view name, nb::handle value) const {
    if (!nb::isinstance<nb::tuple>(value) && !nb::isinstance<nb::list>(value))
      return {whole(name, value)};
    Integers all;
    for (const nb::handle item : value) all.push_back(whole(name, item));
    return all;
  }

  void add_keyword(const std::string& name, nb::handle value) {
    const std::span parameters = kernel_.parameters();
    const std::size_t k =
        std::ranges::find(parameters, name, &Kernel::Parameter::name) - parameters.begin();
    if (k < values_.size()) {
      if (values_[k]) throw TypeError(fmt::format("{}: {} is given twice", kernel_.name(), name));
      values_[k] = value;
    } else if (name == "items" || name == "blocks") {
      (name == "items" ? launch_.items : launch_.blocks) = whole(name, value);
    } else if (name == "halo") {
      launch_.halo = lengths(name, value);
    } else if (nb::isinstance<Image>(value)) {
      launch_.like.emplace(name, nb::cast<Image>(value));
    } else {
      launch_.shapes.emplace(name, lengths(name, value));
    }
  }

  void add_argument(std::size_t k) {
    const Kernel::Parameter& parameter = kernel_.parameters()[k];
    if (!values_[k])
      throw TypeError(fmt::format("{}: {} is missing", kernel_.name(), parameter.name));
    if (parameter.is_scalar) {
      operands_.push_back(number(parameter.name, values_[k]));
      return;
    }
    std::variant<Image, Borrowed> given = borrow(values_[k], {kernel_.name(), parameter.name});
    if (const auto* image = std::get_if<Image>(&given)) {
      operands_.emplace_back(images_.emplace_back(*image));
    } else {
      operands_.emplace_back(0);
      arrays_.emplace_back(k, std::get<Borrowed>(std::move(given)));
    }
  }

  Operand number(std::string_view name, nb::handle value) const {
    return std::visit(
        [&]<class T>(const T& single) -> Operand {
          if constexpr (std::is_arithmetic_v<T>) return single;
          refuse_type(name, value, "a number");
        },
        to_single(value).value_or(Argument{}).value);
  }

  // A bare array takes the axes of an image of its shape.
  Description description_of(std::size_t k, const Borrowed& given) const {
    for (const Image& image : images_) {
      if (image.shape() == given.array.shape) return {.axes = image.axes().letters()};
    }
    if (given.array.shape.size() <= 3) return {};
    throw ValueError(fmt::format(
        "{0}: {1} is an array of rank {2}; name its axes, as in asimage({1}, axes=\"zyxc\")",
        kernel_.name(), kernel_.parameters()[k].name, given.array.shape.size()));
  }

  const Kernel& kernel_;
  std::vector<nb::handle> values_;
  std::vector<Operand> operands_;
  std::vector<Image> images_;
  std::vector<std::pair<std::size_t, Borrowed>> arrays_;
  LaunchOptions launch_;
};

std::string text_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

void bind(nb::module_& module) {
  nb::class_<Kernel>(module, "RawKernel")
      .def("__init__",
           [](Kernel* self, const nb::bytes& text, const nb::bytes& file, int line,
              std::string name, Integers halo, int threads, Integers block,
              std::map<std::string, std::string> define, double cost) {
             new (self) Kernel({text_of(text), text_of(file), line},
                               {std::move(name), std::move(halo), threads, std::move(block),
                                std::move(define), cost});
           })
      .def_prop_ro("name", &Kernel::name)
      .def("__call__",
           [](const Kernel& kernel, const nb::args& positional, const nb::kwargs& named) {
             return Call(kernel, positional, named).run();
           });
}

const Binding kBinding(bind);

}  // namespace
}  // namespace voxmill::python
