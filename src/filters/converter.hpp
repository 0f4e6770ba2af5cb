// Conversions between the front ends' arguments and the types of C++ parameters.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "voxmill/core/error.hpp"
#include "voxmill/filters/operand.hpp"
#include "voxmill/filters/registry.hpp"

namespace voxmill {

/// A specialisation has three static functions:
///   void describe(Parameter&)          sets kind, takes, python_type and choices
///   T from_argument(const Argument&)   calls `reject` on what it cannot take
///   Argument to_argument(const T&)     gives none for a value that is unset
template <class T>
struct Converter;

template <class T>
concept Convertible = requires {
  &Converter<T>::describe;
};

/// Throws `ValueError` for text and `TypeError` for the rest; the registry words the message.
[[noreturn]] void reject(const Argument& argument);

/// The items of a list or of text with commas; any other value is one item.
Argument::List items_of(const Argument& argument);

/// Numbers in raster order.
struct NumberArray {
  std::vector<std::int64_t> shape;
  std::vector<double> values;
};

/// Reads nested lists, or text with commas in a row, / between rows, // between planes and ///
/// between volumes. A separator at the end gives that axis a length of one. Rejects a lone number
/// and a ragged or empty list.
NumberArray array_of(const Argument& argument);
Argument nested(const NumberArray& array);

/// The position of the text in `choices`.
std::size_t choose(const Argument& argument, std::span<const std::string_view> choices);
void describe_choices(Parameter& parameter, std::span<const std::string_view> choices);

#define VOXMILL_CONVERTER(T)                          \
  template <>                                         \
  struct Converter<T> {                               \
    using Type = T;                                   \
    static void describe(Parameter& parameter);       \
    static Type from_argument(const Argument& given); \
    static Argument to_argument(const Type& value);   \
  }

VOXMILL_CONVERTER(bool);
VOXMILL_CONVERTER(int);
VOXMILL_CONVERTER(std::int64_t);
VOXMILL_CONVERTER(double);
VOXMILL_CONVERTER(std::string);
VOXMILL_CONVERTER(std::filesystem::path);
VOXMILL_CONVERTER(Length);
VOXMILL_CONVERTER(Unit);
VOXMILL_CONVERTER(Axes);
VOXMILL_CONVERTER(Affine);
VOXMILL_CONVERTER(Image);
VOXMILL_CONVERTER(Operand);

template <class T>
requires std::is_enum_v<T>
struct Converter<T> {
  static void describe(Parameter& parameter) { describe_choices(parameter, names_of(T{})); }
  static T from_argument(const Argument& given) { return T(choose(given, names_of(T{}))); }
  static Argument to_argument(T value) { return {std::string(name_of(value))}; }
};

template <class T>
struct Converter<std::optional<T>> : Converter<T> {
  static Argument to_argument(const std::optional<T>& value) {
    return value ? Converter<T>::to_argument(*value) : Argument{};
  }
};

template <class T>
struct Converter<PerAxis<T>> {
  static void describe(Parameter& parameter) {
    Converter<T>::describe(parameter);
    parameter.takes += ", or one for each axis";
    parameter.python_type += " | Sequence[" + parameter.python_type + "]";
  }
  static PerAxis<T> from_argument(const Argument& given) {
    PerAxis<T> result;
    for (const Argument& item : items_of(given)) {
      result.values.push_back(Converter<T>::from_argument(item));
    }
    return result;
  }
  static Argument to_argument(const PerAxis<T>& value) {
    if (value.values.empty()) return {};
    if (value.values.size() == 1) return Converter<T>::to_argument(value.values[0]);
    Argument::List items;
    for (const T& item : value.values) items.push_back(Converter<T>::to_argument(item));
    return {std::move(items)};
  }
};

}  // namespace voxmill
