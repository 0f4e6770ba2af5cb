#include "python/arguments.hpp"

#include <fmt/format.h>
#include <nanobind/stl/string.h>

#include <algorithm>

#include "voxmill/core/error.hpp"

namespace voxmill::python {
namespace {

/// Enough for a matrix or a footprint; it also stops a list that holds itself.
constexpr int kDeepestList = 5;

Imported numpy_scalar("numpy", "generic");
Imported dtype_name("voxmill._arrays", "dtype_name");
Imported path_like("os", "PathLike");

Argument to_integer(nb::handle value) {
  if (std::int64_t number = 0; nb::try_cast(value, number)) return {number};
  if (std::uint64_t number = 0; nb::try_cast(value, number)) return {number};
  return {static_cast<double>(nb::float_(value))};
}

Argument to_path(nb::handle value) {
  PyObject* encoded = nullptr;
  if (PyUnicode_FSConverter(value.ptr(), static_cast<void*>(&encoded)) == 0)
    throw nb::python_error();
  const auto bytes = nb::steal<nb::bytes>(encoded);
  return {std::string(bytes.c_str(), bytes.size())};
}

std::optional<Argument> to_nested(nb::handle value, int depth) {
  if (std::optional<Argument> single = to_single(value)) return single;
  if (depth == kDeepestList) return std::nullopt;
  if (nb::isinstance<Image>(value)) {
    // A threshold or a statistic, given where the step needs a number now.
    if (sample_count(nb::cast<const Image&>(value).info().shape) != 1) return std::nullopt;
    return to_single(value.attr("item")());
  }
  if (nb::hasattr(value, "tolist")) return to_nested(value.attr("tolist")(), depth + 1);
  if (PySequence_Check(value.ptr()) == 0 || nb::isinstance<nb::bytes>(value)) return std::nullopt;
  Argument::List items;
  for (const nb::handle item : value) {
    std::optional<Argument> converted = to_nested(item, depth + 1);
    if (!converted) return std::nullopt;
    items.push_back(std::move(*converted));
  }
  return Argument{std::move(items)};
}

}  // namespace

bool takes_dtype(const Parameter& parameter) {
  return std::ranges::equal(parameter.choices, names_of(PixelType{}));
}

std::optional<Argument> to_single(nb::handle value) {
  PyObject* const object = value.ptr();
  if (value.is_none()) return Argument{};
  if (PyBool_Check(object)) return Argument{object == Py_True};
  if (PyLong_Check(object)) return to_integer(value);
  if (PyFloat_Check(object)) return Argument{PyFloat_AsDouble(object)};
  if (PyUnicode_Check(object)) return to_path(value);
  if (!nb::isinstance(value, *numpy_scalar)) return std::nullopt;
  const nb::object item = value.attr("item")();
  return item.type().is(value.type()) ? std::nullopt : to_single(item);
}

Argument to_argument(nb::handle value, const Parameter& parameter, std::string_view step) {
  std::optional<Argument> argument;
  if (value.is_none()) return {};
  if (parameter.kind == Parameter::Kind::path &&
      (nb::isinstance<nb::bytes>(value) || nb::isinstance(value, *path_like))) {
    argument = to_path(value);
  } else {
    argument = takes_dtype(parameter) ? to_single((*dtype_name)(value)) : to_nested(value, 0);
  }
  if (argument) return std::move(*argument);
  throw TypeError(fmt::format("{}: {} is of type {}, but must be {}", step, parameter.name,
                              nb::inst_name(value).c_str(), parameter.takes));
}

nb::object from_argument(const Argument& argument) {
  return std::visit(
      []<class T>(const T& value) -> nb::object {
        if constexpr (std::is_same_v<T, Argument::List>) {
          nb::list items;
          for (const Argument& item : value) items.append(from_argument(item));
          return nb::tuple(items);
        } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
          return nb::cast(value);
        } else {
          return nb::none();
        }
      },
      argument.value);
}

}  // namespace voxmill::python
