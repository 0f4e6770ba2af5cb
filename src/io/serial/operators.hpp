// How an operator joins the stored form: a file in operators/ lists its fields and names it.
#pragma once

#include <map>

#include "core/by_kind.hpp"
#include "io/serial/coding.hpp"

namespace voxmill::io::serial {

using Encoders = ByKind<struct Encoding, pattern::Operator, Json>;
std::map<std::string, pattern::SharedOperator (*)(const Json&), std::less<>>& decoders();

/// `name` never changes.
template <class Kind>
struct Stored {
  explicit Stored(std::string_view name) {
    static const std::string kName(name);
    const Encoders::Case<Kind> encoder([](const Kind& value) {
      return Json::array({kName, encode(value)});
    });
    decoders()[kName] = [](const Json& json) -> pattern::SharedOperator {
      auto value = std::make_shared<Kind>();
      decode(json, *value);
      return value;
    };
  }
};

}  // namespace voxmill::io::serial
