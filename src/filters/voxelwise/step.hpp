// What turns a rule, a function from terms to a value, into a step on images and numbers.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "filters/declare.hpp"
#include "filters/voxelwise/term.hpp"

namespace voxmill::voxelwise {

/// The topics of the per-voxel steps. `calc` offers their steps as functions.
inline constexpr const char* kArithmetic = "Arithmetic";
inline constexpr const char* kLogic = "Comparisons and logic";
inline constexpr const char* kMaths = "Maths functions";

/// What a rule gives.
struct Outcome {
  Outcome(Value result, bool are_labels = false) : value(std::move(result)), labels(are_labels) {}

  Value value;
  bool labels;
};

/// The operands of one call.
class Call {
 public:
  Term add(const Operand& operand);
  Image finish(const Declaration& step, const Outcome& outcome) const;

 private:
  std::vector<Image> images_;
};

/// The image of `rule`, which takes one `Term` for each of `operands`, at every voxel.
template <class Rule, class... Operands>
Image evaluate(const Declaration& step, Rule rule, const Operands&... operands) {
  Call call;
  const Outcome outcome = std::apply(rule, std::array{call.add(operands)...});
  return call.finish(step, outcome);
}

/// Unset for an image.
inline std::optional<long double> number_of(const Operand& operand) {
  return Term(operand, 0).number;
}

/// The operand as a user would type it.
inline std::string text_of(const Operand& operand) {
  return to_text(Converter<Operand>::to_argument(operand));
}

/// Declares a step of the operand `a`, or of `a` and `b`.
Declaration declare(std::string name, const char* topic, std::string help,
                    Image (*function)(const Operand&));
Declaration declare(std::string name, const char* topic, std::string help,
                    Image (*function)(const Operand&, const Operand&));

}  // namespace voxmill::voxelwise
