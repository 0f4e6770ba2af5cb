// The parser: precedence climbing, which calls each step as soon as its operands are known.
#include "voxmill/filters/calc.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "filters/calc/functions.hpp"
#include "filters/calc/tokens.hpp"
#include "filters/voxelwise/step.hpp"
#include "voxmill/filters/arithmetic.hpp"

namespace voxmill {

template <>
struct Converter<NamedOperands> {
  static void describe(Parameter& parameter) {
    Converter<Operand>::describe(parameter);
    parameter.kind = Parameter::Kind::operands;
    parameter.takes = "images or numbers";
  }
  static NamedOperands from_argument(const Argument& given) {
    NamedOperands operands;
    if (std::holds_alternative<std::monostate>(given.value)) return operands;
    const auto* named = std::get_if<Argument::Named>(&given.value);
    if (named == nullptr) reject(given);
    for (const auto& [name, argument] : *named) {
      operands.emplace(name, Converter<Operand>::from_argument(argument));
    }
    return operands;
  }
};

namespace {

using namespace calculator;

const Declaration kCalc(
    "calc", voxelwise::kArithmetic,
    "Evaluates a Python-like expression, such as 'where(a > 100, a - b, 0)', at every voxel.\nOn "
    "the command line the piped image is a. The functions are the per-voxel steps, and the pixel "
    "types, which convert.",
    &calc,
    {input("expression", "What to compute."),
     {{.name = "operands", .help = "The images and numbers that the expression names."}}});

constexpr std::size_t kLongestExpression = 10'000;
constexpr int kDeepestNesting = 100;

/// Python's precedences, from the loosest.
enum Level : std::uint8_t {
  kChoice,
  kOr,
  kAnd,
  kNot,
  kComparison,
  kBitOr,
  kBitXor,
  kBitAnd,
  kShift,
  kSum,
  kProduct,
  kSign,
  kPower
};

struct Operator {
  std::string_view symbol;
  Level level;
  std::string_view step;
};

constexpr std::array kInfixes = std::to_array<Operator>({
    {"if", kChoice, "where"},
    {"or", kOr, "logical_or"},
    {"and", kAnd, "logical_and"},
    {"==", kComparison, "equal"},
    {"!=", kComparison, "not_equal"},
    {"<", kComparison, "less"},
    {"<=", kComparison, "less_equal"},
    {">", kComparison, "greater"},
    {">=", kComparison, "greater_equal"},
    {"|", kBitOr, "bitwise_or"},
    {"^", kBitXor, "bitwise_xor"},
    {"&", kBitAnd, "bitwise_and"},
    {"<<", kShift, "left_shift"},
    {">>", kShift, "right_shift"},
    {"+", kSum, "add"},
    {"-", kSum, "subtract"},
    {"*", kProduct, "multiply"},
    {"/", kProduct, "divide"},
    {"//", kProduct, "floor_divide"},
    {"%", kProduct, "remainder"},
    {"**", kPower, "power"},
});

constexpr std::array kPrefixes = std::to_array<Operator>({{"not", kNot, "logical_not"},
                                                          {"-", kSign, "negative"},
                                                          {"~", kSign, "invert"},
                                                          {"+", kSign, ""}});

class Parser {
 public:
  Parser(std::string_view expression, const NamedOperands& operands)
      : tokens_(tokenize(expression)), operands_(operands) {}

  Operand parse() {
    Operand result = expression(kChoice);
    if (next().kind != Token::Kind::end) expected("an operator");
    for (const auto& [name, operand] : operands_) {
      if (used_.contains(name)) continue;
      throw ValueError(fmt::format("calc: the expression does not use the operand {:?}", name));
    }
    return result;
  }

 private:
  const Token& next() const { return tokens_[position_]; }
  const Token& take() { return tokens_[position_++]; }

  bool accept(std::string_view symbol) {
    if (next().text != symbol) return false;
    ++position_;
    return true;
  }

  void require(std::string_view symbol) {
    if (!accept(symbol)) expected(fmt::format("{:?}", symbol));
  }

  [[noreturn]] void expected(std::string_view what) const {
    const bool is_end = next().kind == Token::Kind::end;
    const std::string found = is_end ? "the end" : fmt::format("{:?}", next().text);
    throw ValueError(message_at(next(), fmt::format("expected {}, but found {}", what, found)));
  }

  /// The operator that comes next, if it binds at least as tightly as `level`.
  const Operator* next_among(std::span<const Operator> operators, int level) const {
    const auto found = std::ranges::find(operators, next().text, &Operator::symbol);
    return found != operators.end() && found->level >= level ? &*found : nullptr;
  }

  static Operand call_at(const Token& token, std::string_view function,
                         const std::vector<Operand>& operands) {
    try {
      return call(function, operands);
    } catch (const TypeError& error) {
      throw TypeError(message_at(token, error.what()));
    } catch (const ValueError& error) {
      throw ValueError(message_at(token, error.what()));
    }
  }

  /// As much as operators of at least `level` bind together.
  Operand expression(int level) {
    if (depth_++ > kDeepestNesting) {
      throw ValueError(
          message_at(next(), fmt::format("nested more than {} levels deep", kDeepestNesting)));
    }
    Operand left = prefixed(level);
    while (const Operator* infix = next_among(kInfixes, level)) left = continued(left, *infix);
    --depth_;
    return left;
  }

  Operand prefixed(int level) {
    const Operator* prefix = next_among(kPrefixes, level);
    if (prefix == nullptr) return atom();
    const Token& token = take();
    Operand operand = expression(prefix->level);
    return prefix->step.empty() ? operand : call_at(token, prefix->step, {operand});
  }

  Operand continued(const Operand& left, const Operator& infix) {
    if (infix.level == kComparison) return comparisons(left);
    const Token& token = take();
    if (infix.level == kChoice) {
      const Operand condition = expression(kOr);
      require("else");
      return call_at(token, infix.step, {condition, left, expression(kChoice)});
    }
    // A power groups to the right, and its exponent may have a sign.
    const int level = infix.level == kPower ? kSign : infix.level + 1;
    return call_at(token, infix.step, {left, expression(level)});
  }

  /// "a < b < c" means "a < b and b < c".
  Operand comparisons(Operand left) {
    std::optional<Operand> all;
    while (const Operator* relation = next_among(kInfixes, kComparison)) {
      const Token& token = take();
      Operand right = expression(kComparison + 1);
      const Operand holds = call_at(token, relation->step, {left, right});
      all = all ? call_at(token, "logical_and", {*all, holds}) : holds;
      left = std::move(right);
    }
    return *all;
  }

  Operand atom() {
    if (next().kind == Token::Kind::number) return number_in(take());
    if (next().kind == Token::Kind::name) {
      const Token& name = take();
      return accept("(") ? call_at(name, name.text, arguments()) : value_of(name);
    }
    if (!accept("(")) expected("a number, a name or \"(\"");
    Operand inner = expression(kChoice);
    require(")");
    return inner;
  }

  std::vector<Operand> arguments() {
    std::vector<Operand> operands;
    if (accept(")")) return operands;
    do {
      operands.push_back(expression(kChoice));
    } while (accept(","));
    require(")");
    return operands;
  }

  Operand value_of(const Token& name) {
    if (const auto found = operands_.find(name.text); found != operands_.end()) {
      used_.insert(name.text);
      return found->second;
    }
    if (auto constant = named_constant(name.text)) return *constant;
    throw ValueError(message_at(name, fmt::format("no operand is called {:?}", name.text)));
  }

  std::vector<Token> tokens_;
  const NamedOperands& operands_;
  std::set<std::string_view> used_;
  std::size_t position_ = 0;
  int depth_ = 0;
};

}  // namespace

Image calc(const std::string& expression, const NamedOperands& operands) {
  if (expression.size() > kLongestExpression) {
    refuse(kCalc.name(), "expression", fmt::format("{} bytes long", expression.size()),
           fmt::format("at most {}", kLongestExpression));
  }
  const Operand result = Parser(expression, operands).parse();
  return astype(result, voxelwise::Term(result, 0).type);
}

}  // namespace voxmill
