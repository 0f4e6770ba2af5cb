#include "filters/declare.hpp"

#include <fmt/format.h>

#include <cmath>

namespace voxmill {
namespace {

bool is_unset(const Argument& argument) {
  return std::holds_alternative<std::monostate>(argument.value);
}

bool is_bounded(const Parameter& parameter) {
  return std::isfinite(parameter.minimum) || std::isfinite(parameter.maximum);
}

void check_range(std::string_view step, const Parameter& parameter, const Argument& value) {
  for (const Argument& item : items_of(value)) {
    const double number = Converter<Length>::from_argument(item).value;
    if (std::isfinite(number) && number >= parameter.minimum && number <= parameter.maximum)
      continue;
    refuse(step, parameter.name, to_text(value),
           std::isfinite(parameter.maximum)
               ? fmt::format("from {} to {}", parameter.minimum, parameter.maximum)
               : fmt::format("{}at least {}", std::isfinite(number) ? "" : "finite and ",
                             parameter.minimum));
  }
}

std::string refusal(std::string_view step, std::string_view name, std::string_view value,
                    std::string_view requirement) {
  return fmt::format("{}: {} is {}, but must be {}", step, name, value, requirement);
}

}  // namespace

Field&& Field::required() && {
  parameter.required = true;
  return std::move(*this);
}

Field&& Field::unnamed() && {
  parameter.positional = true;
  return std::move(*this);
}

Field&& Field::of_vectors() && {
  parameter.has_vectors = true;
  return std::move(*this);
}

Field&& Field::at_least(double minimum) && {
  parameter.minimum = minimum;
  return std::move(*this);
}

Field&& Field::between(double minimum, double maximum) && {
  parameter.maximum = maximum;
  return std::move(*this).at_least(minimum);
}

Field input(std::string name, std::string help) {
  return {{.name = std::move(name), .help = std::move(help), .positional = true, .required = true}};
}

void refuse(std::string_view step, std::string_view name, std::string_view value,
            std::string_view requirement) {
  throw ValueError(refusal(step, name, value, requirement));
}

void require_one_of(std::string_view step, std::string_view names,
                    std::initializer_list<bool> given) {
  const auto count = std::ranges::count(given, true);
  if (count == 1) return;
  throw ValueError(fmt::format("{}: {} of {} are given, but exactly one must be", step,
                               count == 0 ? "none" : std::to_string(count), names));
}

void Declaration::enrol() {
  for (const Field& field : fields_) step_.parameters.push_back(field.parameter);
  add_step(step_);
}

void Declaration::set_defaults(const void* defaults) {
  for (Field& field : std::span(fields_).subspan(input_count_)) {
    if (!field.parameter.required) field.parameter.default_value = field.read(defaults);
  }
}

void Declaration::set_options(void* options, std::span<const Argument> arguments) const {
  for (std::size_t k = input_count_; k < fields_.size(); ++k) {
    try {
      if (!is_unset(arguments[k])) {
        fields_[k].write(options, arguments[k]);
      } else if (fields_[k].parameter.required) {
        reject(arguments[k]);
      }
    } catch (const Error&) {
      rethrow_for(k, arguments[k]);
    }
  }
}

void Declaration::check_options(const void* options) const {
  for (const Field& field : std::span(fields_).subspan(input_count_)) {
    const Parameter& parameter = field.parameter;
    if (!parameter.required && !is_bounded(parameter)) continue;
    const Argument value = field.read(options);
    if (is_unset(value)) {
      if (parameter.required) refuse(name(), parameter.name, "missing", parameter.takes);
    } else if (is_bounded(parameter)) {
      check_range(name(), parameter, value);
    }
  }
}

void Declaration::rethrow_for(std::size_t position, const Argument& argument) const {
  const Parameter& parameter = fields_[position].parameter;
  std::string value = is_unset(argument) ? "missing" : to_text(argument);
  if (value.size() > 200 && std::holds_alternative<Argument::List>(argument.value))
    value.replace(200, std::string::npos, "...");
  if (std::holds_alternative<std::string>(argument.value)) value = '"' + value + '"';
  try {
    throw;
  } catch (const TypeError&) {
    throw TypeError(refusal(name(), parameter.name, value, parameter.takes));
  } catch (const ValueError&) {
    refuse(name(), parameter.name, value, parameter.takes);
  }
}

}  // namespace voxmill
