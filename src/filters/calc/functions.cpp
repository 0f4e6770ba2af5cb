#include "filters/calc/functions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>

#include "filters/voxelwise/step.hpp"
#include "voxmill/expr/maths.hpp"
#include "voxmill/filters/arithmetic.hpp"
#include "voxmill/runtime/compute.hpp"
#include "voxmill/runtime/devices.hpp"

namespace voxmill::calculator {
namespace {

const Step& function_named(std::string_view name) {
  using namespace voxelwise;
  for (const Step* step : steps()) {
    if (step->name != name || name == "calc") continue;
    if (step->topic == kArithmetic || step->topic == kLogic || step->topic == kMaths) return *step;
  }
  throw ValueError(fmt::format("{:?} is not a function of single voxels", name));
}

void check_count(std::string_view function, std::size_t expected, std::size_t given) {
  if (given == expected) return;
  throw TypeError(fmt::format("{} takes {} argument{}, not {}", function, expected,
                              expected == 1 ? "" : "s", given));
}

Operand to_operand(const Image& single) {
  const Use host("cpu");
  const Buffer pixels = read_pixels(single);
  return with_sample(pixels.type, [&]<class T>(T /*zero*/) { return Operand(*pixels.data<T>()); });
}

}  // namespace

std::optional<Operand> named_constant(std::string_view name) {
  if (name == "pi") return std::numbers::pi;
  if (name == "e") return std::numbers::e;
  if (name == "inf") return expr::kInfinity;
  if (name == "nan") return expr::kNan;
  if (name == "True" || name == "False") return name == "True";
  return std::nullopt;
}

Operand call(std::string_view function, const std::vector<Operand>& operands) {
  constexpr auto kTypes = names_of(PixelType{});
  if (const auto* type = std::ranges::find(kTypes, function); type != kTypes.end()) {
    check_count(function, 1, operands.size());
    return astype(operands[0], static_cast<PixelType>(type - kTypes.begin()));
  }

  const Step& step = function_named(function);
  check_count(function, step.parameters.size(), operands.size());
  std::vector<Argument> arguments(operands.size());
  std::ranges::transform(operands, arguments.begin(), Converter<Operand>::to_argument);
  const Image result = std::get<Image>(step.call(arguments));
  const bool has_image = std::ranges::any_of(operands, [](const Operand& operand) {
    return std::holds_alternative<Image>(operand.value);
  });
  return has_image ? result : to_operand(result);
}

}  // namespace voxmill::calculator
