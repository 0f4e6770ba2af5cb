#include "io/serial/operators.hpp"

namespace voxmill::io::serial {

std::map<std::string, pattern::SharedOperator (*)(const Json&), std::less<>>& decoders() {
  static std::remove_reference_t<decltype(decoders())> all;
  return all;
}

Json encode(const pattern::SharedOperator& value) { return Encoders::call(*value); }

void decode(const Json& json, pattern::SharedOperator& value) {
  const auto& name = json.at(0).get_ref<const std::string&>();
  const auto found = decoders().find(name);
  if (found == decoders().end()) require(false, fmt::format("{:?} is unknown", name));
  value = found->second(json.at(1));
}

}  // namespace voxmill::io::serial
