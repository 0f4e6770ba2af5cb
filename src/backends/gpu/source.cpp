#include "backends/gpu/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/key.hpp"
#include "voxmill/expr/value.hpp"

namespace voxmill::gpu {
namespace {

using expr::Op;

std::string literal(PixelType type, long double number) {
  return from_bits(type, fmt::format("{:#x}", expr::sample_bits(type, number)));
}

std::pair<long double, long double> range_of(PixelType type) {
  return with_sample(type, []<class T>(T /*zero*/) {
    return std::pair<long double, long double>(std::numeric_limits<T>::lowest(),
                                               std::numeric_limits<T>::max());
  });
}

std::string call(std::string_view function, PixelType type, std::string_view arguments) {
  return type == PixelType::float32 ? fmt::format("F32({})({})", function, arguments)
                                    : fmt::format("{}({})", function, arguments);
}

std::string convert(std::string_view a, PixelType from, PixelType to) {
  if (to == PixelType::boolean) return fmt::format("{} != 0", a);
  if (is_float(to)) return std::string(a);
  const auto [low, high] = range_of(to);
  const auto [from_low, from_high] = range_of(from);
  std::string text =
      fmt::format("({}){}", type_name(to), is_float(from) ? call("rint", from, a) : std::string(a));
  // As a float, `high` may round up, to the first value that is too large.
  if (from_high > high)
    text = fmt::format("{} >= {} ? {} : {}", a, literal(from, high), literal(to, high), text);
  if (from_low < low)
    text = fmt::format("{} <= {} ? {} : {}", a, literal(from, low), literal(to, low), text);
  return is_float(from) ? fmt::format("{0} != {0} ? {1} : {2}", a, literal(to, 0), text) : text;
}

// Integer arithmetic goes through unsigned words, where C defines overflow.
std::string operation(const expr::Program& program, const expr::Instruction& step) {
  const PixelType type = step.type;
  const PixelType from = program.code[step.operands[0]].type;
  const auto [a, b, c] =
      std::array{fmt::format("v{}", step.operands[0]), fmt::format("v{}", step.operands[1]),
                 fmt::format("v{}", step.operands[2])};
  const std::string_view word = is_float(type) ? "" : size_of(type) == 8 ? "(u64)" : "(u32)";
  const std::string shift = fmt::format("({} & {})", b, 8 * size_of(type) - 1);
  switch (step.op) {
    case Op::convert:
      return convert(a, from, type);
    case Op::reinterpret:
      return from_bits(type,
                       is_float(from) ? fmt::format("bits_of_{}({})", type_name(from), a) : a);
    case Op::abs:
      return call("fabs", type, a);
    case Op::sqrt:
      return call("sqrt", type, a);
    case Op::floor:
      return call("floor", type, a);
    case Op::trunc:
      return call("trunc", type, a);
    case Op::rint:
      return call("rint", type, a);
    case Op::add:
      return fmt::format("{0}{1} + {0}{2}", word, a, b);
    case Op::subtract:
      return fmt::format("{0}{1} - {0}{2}", word, a, b);
    case Op::multiply:
      return fmt::format("{0}{1} * {0}{2}", word, a, b);
    case Op::divide:
      if (is_float(type)) return fmt::format("{} / {}", a, b);
      if (!is_signed(type)) return fmt::format("{1} == 0 ? 0 : {0} / {1}", a, b);
      return fmt::format("{1} == 0 ? 0 : {1} == -1 ? 0 - {2}{0} : {2}({0} / {1})", a, b, word);
    case Op::min:
      return is_float(type) ? fmt::format("min_{}({}, {})", type_name(type), a, b)
                            : fmt::format("MIN({}, {})", a, b);
    case Op::max:
      return is_float(type) ? fmt::format("max_{}({}, {})", type_name(type), a, b)
                            : fmt::format("MAX({}, {})", a, b);
    case Op::bit_and:
      return fmt::format("{} & {}", a, b);
    case Op::bit_or:
      return fmt::format("{} | {}", a, b);
    case Op::bit_xor:
      return fmt::format("{} ^ {}", a, b);
    case Op::shift_left:
      return fmt::format("{}{} << {}", word, a, shift);
    case Op::shift_right:
      return fmt::format("{} >> {}", a, shift);
    case Op::equal:
      return fmt::format(
          fmt::runtime(is_float(from) || size_of(from) == 8 ? "{} == {}" : "same_word({}, {})"), a,
          b);
    case Op::less:
      return fmt::format("{} < {}", a, b);
    case Op::less_equal:
      return fmt::format("{} <= {}", a, b);
    case Op::select:
      return fmt::format("{} ? {} : {}", a, b, c);
    default:
      return call("fma", type, fmt::format("{}, {}, {}", a, b, c));
  }
}

std::string leaf(const expr::Instruction& step, const Numbering& numbering,
                 std::int64_t& parameter) {
  if (step.op == Op::constant) return from_bits(step.type, fmt::format("{:#x}", step.immediate));
  if (step.op == Op::parameter)
    return from_bits(step.type, fmt::format("PARAMETER({})", parameter++));
  if (step.op == Op::index) {
    const auto slot =
        std::ranges::find(numbering.indices, step.immediate) - numbering.indices.begin();
    return fmt::format("INDEX({})", numbering.first_index + slot);
  }
  if (step.immediate < numbering.terms) return fmt::format("TERM({})", step.immediate);
  return fmt::format("INPUT({}, {})", step.immediate - numbering.terms + numbering.first_input,
                     fmt::join(step.offset, ", "));
}

}  // namespace

std::string_view type_name(PixelType type) {
  constexpr std::array<std::string_view, 11> kNames{"u8",  "u8",  "i8",  "u16", "i16", "u32",
                                                    "i32", "u64", "i64", "f32", "f64"};
  return kNames[static_cast<int>(type)];
}

std::string from_bits(PixelType type, std::string_view bits) {
  if (type == PixelType::float32) return fmt::format("f32_of_bits((u32){})", bits);
  if (type == PixelType::float64) return fmt::format("f64_of_bits({})", bits);
  return fmt::format("(({}){})", type_name(type), bits);
}

std::string emit(const expr::Program& program, const Numbering& numbering) {
  std::string text;
  std::int64_t parameter = numbering.first_parameter;
  for (std::size_t k = 0; k < program.code.size(); ++k) {
    const expr::Instruction& step = program.code[k];
    const bool is_widened = is_signed(step.type) && size_of(step.type) < 4;
    text += fmt::format("\\\n  const {} v{} = {}(({})({})); ",
                        is_widened ? "i32" : type_name(step.type), k, is_widened ? "widened" : "",
                        type_name(step.type),
                        expr::operand_count(step.op) == 0 ? leaf(step, numbering, parameter)
                                                          : operation(program, step));
  }
  for (std::size_t k = 0; k < program.outputs.size(); ++k) {
    text += fmt::format("\\\n  OUTPUT({}, v{}); ", k, program.outputs[k]);
  }
  return text;
}

void append_floats(std::string& bytes, PixelType type, std::span<const double> values) {
  for (const double value : values) {
    type == PixelType::float32 ? append_bytes(bytes, static_cast<float>(value))
                               : append_bytes(bytes, value);
  }
}

}  // namespace voxmill::gpu
