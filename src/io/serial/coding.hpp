// Values as JSON and back, by their kind of type. A struct is an object of its `fields`; one that a
// reader does not know is refused, and one that is missing keeps its default.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "io/serial/check.hpp"
#include "io/serial/fields.hpp"
#include "io/serial/names.hpp"

namespace voxmill::io::serial {

using Json = nlohmann::json;

template <class T>
concept Plain = std::is_arithmetic_v<T> || std::is_same_v<T, std::string> ||
    std::is_same_v<T, std::filesystem::path> ||
    std::is_same_v<T, std::map<std::string, std::string>>;
template <class T>
concept Pointer = requires {
  typename T::element_type;
};
template <class T>
concept Sequence = requires(T value) {
  value.data();
};
template <class T>
concept Optional = requires(T value) {
  value.has_value();
};
template <class T>
concept Variant = requires(T value) {
  value.valueless_by_exception();
};

/// Takes the first name from a list such as "start, step".
inline std::string next_name(std::string_view& names) {
  std::string name(names.substr(0, names.find(',')));
  names.remove_prefix(std::min(name.size() + 2, names.size()));
  return name;
}

Json encode(const pattern::SharedOperator& value);
void decode(const Json& json, pattern::SharedOperator& value);

template <class T>
Json encode(const T& value) {
  if constexpr (Plain<T>) {
    return value;
  } else if constexpr (std::is_enum_v<T>) {
    return stored_names(value).at(static_cast<std::size_t>(value));
  } else if constexpr (std::is_same_v<T, Axes>) {
    return value.letters();
  } else if constexpr (std::is_same_v<T, std::chrono::nanoseconds>) {
    return value.count();
  } else if constexpr (Optional<T> || Pointer<T>) {
    return value ? encode(*value) : Json();
  } else if constexpr (Variant<T>) {
    return std::visit(
        [](const auto& one) {
          return Json::array({tag_of(one), encode(one)});
        },
        value);
  } else if constexpr (Sequence<T>) {
    Json items = Json::array();
    for (const auto& item : value) items.push_back(encode(item));
    return items;
  } else {
    Json object = Json::object();
    if constexpr (!std::is_empty_v<T>) {
      fields(value, [&](std::string_view names, const auto&... members) {
        ((object[next_name(names)] = encode(members)), ...);
      });
    }
    return object;
  }
}

template <class T>
void decode(const Json& json, T& value);

template <std::size_t k = 0, class T>
void decode_variant(const std::string& tag, const Json& json, T& value) {
  if constexpr (k == std::variant_size_v<T>) {
    require(false, fmt::format("{:?} is unknown", tag));
  } else if (auto& one = value.template emplace<k>(); tag_of(one) == tag) {
    decode(json, one);
  } else {
    decode_variant<k + 1>(tag, json, value);
  }
}

template <class T>
void decode_struct(const Json& json, T& value) {
  std::size_t known = 0;
  if constexpr (!std::is_empty_v<T>) {
    const auto take = [&](const std::string& name, auto& member) {
      const auto found = json.find(name);
      if (found == json.end()) return;
      decode(*found, member);
      ++known;
    };
    fields(value, [&](std::string_view names, auto&... members) {
      (take(next_name(names), members), ...);
    });
  }
  require(json.is_object() && known == json.size(), "a field is unknown");
}

template <class T>
void decode(const Json& json, T& value) {
  if constexpr (Plain<T>) {
    json.get_to(value);
  } else if constexpr (std::is_enum_v<T>) {
    constexpr auto kNames = stored_names(T{});
    const auto& name = json.get_ref<const std::string&>();
    const auto found = std::ranges::find(kNames, name);
    if (found == kNames.end()) require(false, fmt::format("{:?} is unknown", name));
    value = static_cast<T>(found - kNames.begin());
  } else if constexpr (std::is_same_v<T, Axes>) {
    value = Axes(json.get<std::string>());
  } else if constexpr (std::is_same_v<T, std::chrono::nanoseconds>) {
    value = T(json.get<std::int64_t>());
  } else if constexpr (Optional<T>) {
    if (!json.is_null()) decode(json, value.emplace());
  } else if constexpr (Pointer<T>) {
    std::optional<std::remove_const_t<typename T::element_type>> held;
    decode(json, held);
    if (held) value = std::make_shared<typename T::element_type>(std::move(*held));
  } else if constexpr (Variant<T>) {
    decode_variant(json.at(0).get<std::string>(), json.at(1), value);
  } else if constexpr (Sequence<T>) {
    if constexpr (requires { value.resize(0); }) value.resize(json.size());
    require(json.is_array() && json.size() == value.size(), "a list has the wrong length");
    for (std::size_t k = 0; k < value.size(); ++k) decode(json[k], value[k]);
  } else {
    decode_struct(json, value);
  }
}

}  // namespace voxmill::io::serial
