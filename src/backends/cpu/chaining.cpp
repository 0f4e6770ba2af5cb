#include "backends/cpu/chaining.hpp"

#include <algorithm>
#include <optional>

namespace voxmill::cpu {
namespace {

using expr::Instruction;
using expr::Op;
using Kind = Link::Kind;

constexpr std::int32_t kNothing = -1;

bool is_chained(const Instruction& instruction) {
  const Op op = instruction.op;
  return is_float(instruction.type) && ((op >= Op::add && op <= Op::divide) || op == Op::fma);
}

/// The link that computes `instruction` from the accumulator, if that holds an operand.
std::optional<Link> link_from(std::int32_t held, const Instruction& instruction) {
  const auto [a, b, c] = instruction.operands;
  if (instruction.op == Op::fma && held == c) return Link{Kind::fma_as_addend, a, b};
  if (held != a && held != b) return std::nullopt;
  const std::int32_t other = held == a ? b : a;
  switch (instruction.op) {
    case Op::add:
      return Link{Kind::add, other};
    case Op::subtract:
      return Link{held == a ? Kind::subtract : Kind::subtract_from, other};
    case Op::multiply:
      return Link{Kind::multiply, other};
    case Op::divide:
      return Link{held == a ? Kind::divide : Kind::divide_into, other};
    default:
      return Link{Kind::fma_as_factor, other, c};
  }
}

class StepMaker {
 public:
  explicit StepMaker(const expr::Program& program) : code_(program.code), uses_(code_.size()) {
    for (const Instruction& instruction : code_) {
      for (int i = 0; i < operand_count(instruction.op); ++i) ++uses_[instruction.operands[i]];
    }
    for (const std::int32_t output : program.outputs) ++uses_[output];
  }

  std::vector<Step> make(std::span<const std::int32_t> values) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!is_chained(code_[values[i]])) {
        add_single(values[i]);
      } else if (i + 1 < values.size() && add_product(values[i], values[i + 1])) {
        ++i;
      } else {
        add_to_chain(values[i]);
      }
    }
    release();
    return std::move(steps_);
  }

 private:
  void add_single(std::int32_t value) {
    release();
    const auto& [op, type, operands, offset, immediate] = code_[value];
    const PixelType from = code_[operands[operand_count(op) - 1]].type;
    const bool converts = op == Op::convert || op == Op::reinterpret;
    steps_.push_back({converts ? find_conversion(op, from, type) : find_operation(op, from), value,
                      operands, operand_count(op)});
  }

  /// Takes a product and the sum that alone uses it in one link, which leaves the accumulator in
  /// place through a weighted sum.
  bool add_product(std::int32_t product, std::int32_t sum) {
    if (code_[product].op != Op::multiply || uses_[product] != 1 || !is_chained(code_[sum])) {
      return false;
    }
    const std::optional<Link> link = link_from(held_, code_[sum]);
    if (!link || link->a != product) return false;
    if (link->kind != Kind::add && link->kind != Kind::subtract) return false;
    const Kind kind = link->kind == Kind::add ? Kind::add_product : Kind::subtract_product;
    append({kind, code_[product].operands[0], code_[product].operands[1]}, sum);
    return true;
  }

  void add_to_chain(std::int32_t value) {
    const Instruction& instruction = code_[value];
    if (const std::optional<Link> link = link_from(held_, instruction)) return append(*link, value);
    const bool continues = held_ != kNothing && code_[held_].type == instruction.type;
    release();
    if (!continues) steps_.push_back({find_chain(instruction.type)});
    const std::int32_t first = instruction.operands[0];
    steps_.back().chain.push_back({Kind::load, first});
    append(link_from(first, instruction).value(), value);
  }

  /// Adds a link that uses the accumulator once and leaves `result` in it.
  void append(const Link& link, std::int32_t result) {
    if (held_ != kNothing && uses_[held_] > 1) release();
    steps_.back().chain.push_back(link);
    held_ = result;
  }

  void release() {
    if (held_ != kNothing) steps_.back().chain.push_back({Kind::store, held_});
    held_ = kNothing;
  }

  const std::vector<Instruction>& code_;
  std::vector<int> uses_;
  std::vector<Step> steps_;
  /// The value that is in the accumulator and not yet in memory.
  std::int32_t held_ = kNothing;
};

}  // namespace

std::vector<Step> make_steps(const expr::Program& program, std::span<const std::int32_t> values) {
  return StepMaker(program).make(values);
}

}  // namespace voxmill::cpu
