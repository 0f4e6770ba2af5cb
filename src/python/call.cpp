#include "python/call.hpp"

#include <fmt/format.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "filters/gives_table.hpp"
#include "python/arguments.hpp"
#include "python/call_built.hpp"
#include "python/gil.hpp"
#include "python/regions.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/runtime/compute.hpp"

namespace voxmill::python {
namespace {

/// The arguments of a call, among them arrays that are yet to become images.
class Arguments {
 public:
  Arguments(const Step& step, std::span<const nb::handle> values, std::span<const Keyword> keywords)
      : step_(step), arguments_(step.parameters.size()) {
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const Parameter& parameter = step.parameters[i];
      if (parameter.kind == Parameter::Kind::operands) {
        add_named(arguments_[i], keywords);
      } else if (i >= values.size() || !values[i]) {
        continue;
      } else if (parameter.kind == Parameter::Kind::image) {
        add_image(arguments_[i], values[i], parameter.name, parameter.has_vectors);
      } else if (parameter.kind == Parameter::Kind::images) {
        add_images(arguments_[i], values[i], parameter);
      } else if (parameter.kind == Parameter::Kind::operand) {
        add_operand(arguments_[i], values[i], parameter.name);
      } else {
        arguments_[i] = to_argument(values[i], parameter, step.name);
      }
    }
  }

  bool lazy() const { return !images_.empty() || arrays_.empty(); }

  /// That of the first array on a device, else of the first array.
  Destination destination() const {
    if (lazy()) return {};
    const auto on_device = std::ranges::find_if(
        arrays_, [](const Pending& each) { return !each.borrowed.origin.place.is_host(); });
    return (on_device == arrays_.end() ? arrays_.front() : *on_device).borrowed.origin;
  }

  /// Needs no GIL.
  Result run() {
    const Copy copy = lazy() && !gives_table(step_) ? Copy::yes : Copy::no;
    for (const Pending& pending : arrays_)
      pending.slot->value = to_image(pending.borrowed, description_of(pending), copy);
    return step_.call(arguments_);
  }

 private:
  struct Pending {
    Argument* slot;
    std::string_view name;
    Borrowed borrowed;
    bool has_vectors;
  };

  void add_image(Argument& slot, nb::handle value, std::string_view name,
                 bool has_vectors = false) {
    if (value.is_none()) return;
    std::variant<Image, Borrowed> given = borrow(value, {step_.name, name});
    if (const auto* image = std::get_if<Image>(&given)) {
      slot.value = *image;
      images_.push_back(*image);
    } else {
      arrays_.push_back({&slot, name, std::get<Borrowed>(std::move(given)), has_vectors});
    }
  }

  void add_images(Argument& slot, nb::handle value, const Parameter& parameter) {
    if (!nb::isinstance<nb::list>(value) && !nb::isinstance<nb::tuple>(value)) {
      throw TypeError(fmt::format("{}: {} is of type {}, but must be {}", step_.name,
                                  parameter.name, nb::inst_name(value).c_str(), parameter.takes));
    }
    const nb::tuple items(value);
    auto& list = slot.value.emplace<Argument::List>(items.size());
    for (std::size_t i = 0; i < list.size(); ++i) add_image(list[i], items[i], parameter.name);
  }

  void add_operand(Argument& slot, nb::handle value, std::string_view name) {
    if (std::optional<Argument> single = to_single(value)) {
      slot = std::move(*single);
    } else {
      add_image(slot, value, name);
    }
  }

  void add_named(Argument& slot, std::span<const Keyword> keywords) {
    auto& named = slot.value.emplace<Argument::Named>(keywords.size());
    for (std::size_t i = 0; i < keywords.size(); ++i) {
      named[i].first = keywords[i].name;
      add_operand(named[i].second, keywords[i].value, keywords[i].name);
    }
  }

  /// A bare array takes the axes of an image of its shape.
  Description description_of(const Pending& pending) const {
    const std::vector<std::int64_t>& shape = pending.borrowed.array.shape;
    if (pending.has_vectors && shape.size() >= 2 && shape.size() <= 4)
      return {.axes = std::string("zyxc").substr(4 - shape.size())};
    for (const Image& image : images_) {
      if (image.shape() == shape) return {.axes = image.axes().letters()};
    }
    if (shape.size() > 3) {
      throw ValueError(fmt::format(
          "{}: {} is an array of rank {}; name its axes, as in asimage({}, axes=\"czyx\")",
          step_.name, pending.name, shape.size(), pending.name));
    }
    return {};
  }

  const Step& step_;
  std::vector<Argument> arguments_;
  std::vector<Image> images_;
  std::vector<Pending> arrays_;
};

/// A record's fields of no axes become Python's numbers, and the rest arrays.
nb::object to_python(const Record& record, const Destination& destination) {
  std::vector<Image> images;
  std::vector<Output> outputs;
  for (const auto& field : record.fields) {
    images.push_back(field.second);
    outputs.push_back({field.second, nullptr});
  }
  std::vector<Buffer> pixels;
  without_gil([&] {
    compute_into(outputs);
    for (const Image& image : images) {
      pixels.push_back(image.axes().empty() ? read_pixels(image)
                                            : copy_pixels(image, destination.place));
    }
  });
  nb::dict fields;
  for (std::size_t i = 0; i < images.size(); ++i) {
    const std::vector<Axis> axes = images[i].axes().list();
    fields[record.fields[i].first.c_str()] =
        axes.empty() ? to_scalar(pixels[i]) : to_array(pixels[i], axes, destination);
  }
  return record.is_tuple ? nb::object(nb::tuple(fields.values())) : nb::object(fields);
}

nb::object to_python(const Columns& table) {
  nb::dict columns;
  for (const auto& [name, values] : table.columns)
    columns[name.c_str()] = to_numpy(values, {kX}, Access::write);
  return columns;
}

}  // namespace

nb::object call(const Step& step, std::span<const nb::handle> values,
                std::span<const Keyword> keywords) {
  Arguments arguments(step, values, keywords);
  const Destination destination = arguments.destination();
  Result result;
  Buffer pixels;
  without_gil([&] {
    result = arguments.run();
    const auto* image = std::get_if<Image>(&result);
    if (image != nullptr && !arguments.lazy()) pixels = copy_pixels(*image, destination.place);
  });
  if (const auto* record = std::get_if<Record>(&result)) return to_python(*record, destination);
  if (const auto* table = std::get_if<Columns>(&result)) return to_python(*table);
  auto* image = std::get_if<Image>(&result);
  if (image == nullptr) return nb::none();
  if (arguments.lazy()) return nb::cast(std::move(*image));
  return to_array(pixels, image->axes().list(), destination);
}

nb::object call_built(std::string_view name, std::span<const Keyword> values,
                      const Builder& build) {
  Step step{.name = std::string(name)};
  std::vector<nb::handle> handles;
  for (const Keyword& value : values) {
    step.parameters.push_back({.name = std::string(value.name), .kind = Parameter::Kind::image});
    handles.push_back(value.value);
  }
  std::vector<Image> images;
  step.call = [&](std::span<const Argument> given) {
    for (const Argument& argument : given) images.push_back(std::get<Image>(argument.value));
    return Result{};
  };
  Arguments arguments(step, handles, {});
  without_gil([&] { arguments.run(); });
  const std::vector<Image> results = build(images);
  if (arguments.lazy()) return nb::tuple(nb::cast(results));

  const Destination destination = arguments.destination();
  if (results.size() == 1) {
    const Buffer pixels = without_gil([&] { return copy_pixels(results[0], destination.place); });
    return nb::make_tuple(to_array(pixels, results[0].axes().list(), destination));
  }
  Record record{.is_tuple = true};
  for (const Image& result : results)
    record.fields.emplace_back(std::to_string(record.fields.size()), result);
  return to_python(record, destination);
}

}  // namespace voxmill::python
