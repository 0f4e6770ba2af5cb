// The words of an expression.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "voxmill/filters/operand.hpp"

namespace voxmill::calculator {

struct Token {
  /// The words `and`, `or`, `not`, `if` and `else` are symbols.
  enum class Kind : std::uint8_t { number, name, symbol, end };

  Kind kind = Kind::end;
  std::string_view text;
  /// In characters, counted from 1.
  int position = 0;
};

/// The last is of kind `end`. Any character that starts nothing else is a symbol.
std::vector<Token> tokenize(std::string_view expression);

/// A number's value: an integer if it is written as one and 64 bits hold it.
Operand number_in(const Token& token);

/// "calc: at position 7: problem".
std::string message_at(const Token& token, std::string_view problem);

}  // namespace voxmill::calculator
