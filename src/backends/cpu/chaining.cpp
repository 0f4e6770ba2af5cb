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

/// The link for an operation that is worth one only if the accumulator holds its operand already.
/// Exponentials do these to the bits of floats.
std::optional<Link> minor_link(std::int32_t held, const Instruction& instruction) {
  const auto& [op, type, operands, offset, immediate] = instruction;
  const auto [a, b, c] = operands;
  if (held == a && (op == Op::abs || op == Op::sqrt))
    return Link{op == Op::abs ? Kind::abs : Kind::sqrt};
  if (is_float(type) || operand_count(op) != 2 || (held != a && held != b)) return std::nullopt;
  const std::int32_t other = held == a ? b : a;
  if (op == Op::add) return Link{Kind::add_words, other};
  if (op == Op::subtract) return Link{held == a ? Kind::subtract_words : Kind::words_from, other};
  if (op == Op::bit_and) return Link{Kind::and_words, other};
  if (op == Op::min && !is_signed(type)) return Link{Kind::min_words, other};
  if (op == Op::shift_left && held == a) return Link{Kind::shift_words, b};
  return std::nullopt;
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
      if (const std::optional<Link> link = minor_link(held_, code_[values[i]])) {
        append(*link, values[i]);
      } else if (renames(values[i])) {
        rename(values[i]);
      } else if (!is_chained(code_[values[i]])) {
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
  /// Whether `value` is the same bits as another, and as large as those in the accumulator.
  bool renames(std::int32_t value) const {
    const Instruction& instruction = code_[value];
    return instruction.op == Op::reinterpret && held_ != kNothing &&
           size_of(instruction.type) == size_of(code_[held_].type) &&
           size_of(instruction.type) == size_of(code_[instruction.operands[0]].type);
  }

  void rename(std::int32_t value) {
    const std::int32_t operand = code_[value].operands[0];
    if (operand != held_) {
      release();
      steps_.back().chain.push_back({Kind::load, operand});
    } else if (uses_[held_] > 1) {
      release();
    }
    held_ = value;
  }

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
    const bool continues =
        held_ != kNothing && size_of(code_[held_].type) == size_of(instruction.type);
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
