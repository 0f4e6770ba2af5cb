#include "filters/converter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "filters/split.hpp"

namespace voxmill {
namespace {

const std::string& text_of(const Argument& given) {
  const auto* text = std::get_if<std::string>(&given.value);
  if (text == nullptr) reject(given);
  return *text;
}

template <class T>
std::optional<T> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  T number{};
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (fault != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

void describe_as(Parameter& parameter, std::string takes, std::string python_type,
                 Parameter::Kind kind = Parameter::Kind::value) {
  parameter.takes = std::move(takes);
  parameter.python_type = std::move(python_type);
  parameter.kind = kind;
}

// Text of `rank` axes as nested lists.
Argument split(std::string_view text, std::size_t rank) {
  if (rank == 1) return {items_of({std::string(text)})};
  std::vector<std::string_view> pieces = split_at(text, std::string(rank - 1, '/'));
  if (pieces.back().empty()) pieces.pop_back();
  Argument::List parts(pieces.size());
  for (std::size_t k = 0; k < parts.size(); ++k) parts[k] = split(pieces[k], rank - 1);
  return {std::move(parts)};
}

void flatten(const Argument& part, std::size_t axis, NumberArray& array) {
  if (axis == array.shape.size()) {
    return array.values.push_back(Converter<double>::from_argument(part));
  }
  const auto* list = std::get_if<Argument::List>(&part.value);
  if (list == nullptr || std::ssize(*list) != array.shape[axis]) throw ValueError("ragged");
  for (const Argument& item : *list) flatten(item, axis + 1, array);
}

Argument nest(std::span<const std::int64_t> shape, std::span<const double> values) {
  if (shape.empty()) return values.empty() ? Argument{} : Argument{values[0]};
  Argument::List items;
  for (std::int64_t k = 0; k < shape[0]; ++k) {
    const std::size_t count = values.size() / shape[0];
    items.push_back(nest(shape.subspan(1), values.subspan(k * count, count)));
  }
  return {std::move(items)};
}

}  // namespace

void reject(const Argument& argument) {
  if (std::holds_alternative<std::string>(argument.value)) throw ValueError("unusable text");
  throw TypeError("wrong type");
}

Argument::List items_of(const Argument& argument) {
  if (const auto* list = std::get_if<Argument::List>(&argument.value)) return *list;
  const auto* text = std::get_if<std::string>(&argument.value);
  if (text == nullptr) return {argument};
  Argument::List items;
  for (const std::string_view item : split_at(*text, ","))
    items.push_back({std::string(item.substr(std::min(item.find_first_not_of(' '), item.size())))});
  return items;
}

NumberArray array_of(const Argument& argument) {
  if (const auto* text = std::get_if<std::string>(&argument.value)) {
    std::size_t rank = 1;
    while (rank < 4 && text->find(std::string(rank, '/')) != std::string::npos) ++rank;
    return array_of(split(*text, rank));
  }
  NumberArray array;
  const auto* list = std::get_if<Argument::List>(&argument.value);
  if (list == nullptr) reject(argument);
  for (; list != nullptr; list = std::get_if<Argument::List>(&list->front().value)) {
    if (list->empty()) throw ValueError("empty");
    array.shape.push_back(std::ssize(*list));
  }
  flatten(argument, 0, array);
  return array;
}

Argument nested(const NumberArray& array) { return nest(array.shape, array.values); }

std::size_t choose(const Argument& argument, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, text_of(argument));
  if (found == choices.end()) reject(argument);
  return found - choices.begin();
}

void describe_choices(Parameter& parameter, std::span<const std::string_view> choices) {
  parameter.choices.assign(choices.begin(), choices.end());
  describe_as(parameter,
              fmt::format("{}{}", choices.size() > 1 ? "one of " : "", fmt::join(choices, ", ")),
              fmt::format("Literal[\"{}\"]", fmt::join(choices, "\", \"")));
}

void Converter<bool>::describe(Parameter& parameter) {
  describe_as(parameter, "true or false", "bool", Parameter::Kind::flag);
}
bool Converter<bool>::from_argument(const Argument& given) {
  if (const auto* flag = std::get_if<bool>(&given.value)) return *flag;
  return choose(given, std::array<std::string_view, 2>{"false", "true"}) == 1;
}
Argument Converter<bool>::to_argument(const bool& value) { return {value}; }

void Converter<std::int64_t>::describe(Parameter& parameter) {
  describe_as(parameter, "an integer", "int");
}
std::int64_t Converter<std::int64_t>::from_argument(const Argument& given) {
  const double number = Converter<double>::from_argument(given);
  if (number != std::trunc(number) || std::abs(number) >= 0x1p53) throw ValueError("no integer");
  return static_cast<std::int64_t>(number);
}
Argument Converter<std::int64_t>::to_argument(const std::int64_t& value) { return {value}; }

void Converter<int>::describe(Parameter& parameter) {
  Converter<std::int64_t>::describe(parameter);
}
int Converter<int>::from_argument(const Argument& given) {
  const std::int64_t number = Converter<std::int64_t>::from_argument(given);
  if (std::abs(number) > std::numeric_limits<int>::max()) throw ValueError("not an int");
  return static_cast<int>(number);
}
Argument Converter<int>::to_argument(const int& value) { return {std::int64_t{value}}; }

void Converter<double>::describe(Parameter& parameter) {
  describe_as(parameter, "a number", "float");
}
double Converter<double>::from_argument(const Argument& given) {
  return std::visit(
      [&]<class T>(const T& value) -> double {
        if constexpr (std::is_arithmetic_v<T>) {
          return static_cast<double>(value);
        } else {
          const std::optional<double> number = parse_number<double>(text_of(given));
          if (!number) reject(given);
          return *number;
        }
      },
      given.value);
}
Argument Converter<double>::to_argument(const double& value) { return {value}; }

void Converter<std::string>::describe(Parameter& parameter) {
  describe_as(parameter, "text", "str");
}
std::string Converter<std::string>::from_argument(const Argument& given) { return text_of(given); }
Argument Converter<std::string>::to_argument(const std::string& value) { return {value}; }

void Converter<std::filesystem::path>::describe(Parameter& parameter) {
  describe_as(parameter, "a file's name", "str | PathLike[str]", Parameter::Kind::path);
}
std::filesystem::path Converter<std::filesystem::path>::from_argument(const Argument& given) {
  if (text_of(given).empty() || text_of(given).find('\0') != std::string::npos) reject(given);
  return text_of(given);
}
Argument Converter<std::filesystem::path>::to_argument(const Type& value) {
  return {value.string()};
}

void Converter<Length>::describe(Parameter& parameter) {
  describe_as(parameter, "a length such as 2 or 1.5mm", "float | str");
}
Length Converter<Length>::from_argument(const Argument& given) {
  if (const auto* text = std::get_if<std::string>(&given.value)) return Length::parse(*text);
  return Converter<double>::from_argument(given);
}
Argument Converter<Length>::to_argument(const Length& value) {
  return value.unit == Unit::none ? Argument{value.value} : Argument{to_text(value)};
}

void Converter<Unit>::describe(Parameter& parameter) {
  static constexpr auto kNames = names_of(Unit{});
  describe_choices(parameter, std::span(kNames).subspan(1));
}
Unit Converter<Unit>::from_argument(const Argument& given) { return parse_unit(text_of(given)); }
Argument Converter<Unit>::to_argument(const Unit& value) { return {std::string(name_of(value))}; }

void Converter<Axes>::describe(Parameter& parameter) {
  describe_as(parameter, "letters from tzyxc, such as yx", "str");
}
Axes Converter<Axes>::from_argument(const Argument& given) { return {text_of(given)}; }
Argument Converter<Axes>::to_argument(const Axes& value) { return {value.letters()}; }

void Converter<Affine>::describe(Parameter& parameter) {
  describe_as(parameter, "a 4x4 matrix, or its 16 numbers row by row", "ArrayLike");
}
Affine Converter<Affine>::from_argument(const Argument& given) {
  std::vector<double> numbers;
  for (const Argument& row : items_of(given)) {
    for (const Argument& item : items_of(row)) {
      numbers.push_back(Converter<double>::from_argument(item));
    }
  }
  if (numbers.size() != 16) throw ValueError("not 16 numbers");
  Affine affine{};
  for (std::size_t k = 0; k < 16; ++k) affine[k / 4][k % 4] = numbers[k];
  return affine;
}
Argument Converter<Affine>::to_argument(const Affine& value) {
  Argument::List numbers;
  for (std::size_t k = 0; k < 16; ++k) numbers.push_back({value[k / 4][k % 4]});
  return {std::move(numbers)};
}

void Converter<Image>::describe(Parameter& parameter) {
  describe_as(parameter, "an image", "Image | ArrayLike", Parameter::Kind::image);
}
Image Converter<Image>::from_argument(const Argument& given) {
  const auto* image = std::get_if<Image>(&given.value);
  if (image == nullptr) throw TypeError("not an image");
  return *image;
}
Argument Converter<Image>::to_argument(const Image& value) { return {value}; }

void Converter<Operand>::describe(Parameter& parameter) {
  describe_as(parameter, "an image or a number", "Image | ArrayLike", Parameter::Kind::operand);
}
Operand Converter<Operand>::from_argument(const Argument& given) {
  return std::visit(
      [&]<class T>(const T& value) -> Operand {
        if constexpr (std::is_convertible_v<T, Operand>) {
          return value;
        } else {
          if (const auto number = parse_number<std::int64_t>(text_of(given))) return *number;
          if (const auto number = parse_number<std::uint64_t>(text_of(given))) return *number;
          return Converter<double>::from_argument(given);
        }
      },
      given.value);
}
Argument Converter<Operand>::to_argument(const Operand& value) {
  return std::visit([](const auto& held) { return Argument{held}; }, value.value);
}

}  // namespace voxmill
