#include "filters/calc/tokens.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "voxmill/core/error.hpp"

namespace voxmill::calculator {
namespace {

constexpr std::array<std::string_view, 8> kLongSymbols{"**", "//", "<<", ">>",
                                                       "<=", ">=", "==", "!="};
constexpr std::array<std::string_view, 5> kKeywords{"and", "or", "not", "if", "else"};

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Every byte of a character beyond ASCII counts as a letter.
bool is_in_word(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

bool starts_character(char c) { return (static_cast<unsigned char>(c) & 0xc0) != 0x80; }

bool is_hexadecimal(std::string_view text) {
  return text.starts_with("0x") || text.starts_with("0X");
}

/// Takes in any letters that follow, so that "2x" is refused as a whole.
std::size_t number_length(std::string_view text) {
  std::size_t length = 1;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    const bool in_exponent = (text[length - 1] == 'e' || text[length - 1] == 'E') &&
                             (c == '+' || c == '-') && !is_hexadecimal(text);
    if (!is_in_word(c) && c != '.' && !in_exponent) break;
  }
  return length;
}

Token first_token(std::string_view text) {
  if (is_digit(text[0]) || (text[0] == '.' && text.size() > 1 && is_digit(text[1]))) {
    return {Token::Kind::number, text.substr(0, number_length(text))};
  }
  if (is_in_word(text[0])) {
    const std::string_view word(text.begin(), std::ranges::find_if_not(text, is_in_word));
    return {std::ranges::count(kKeywords, word) > 0 ? Token::Kind::symbol : Token::Kind::name,
            word};
  }
  const bool is_long = std::ranges::count(kLongSymbols, text.substr(0, 2)) > 0;
  return {Token::Kind::symbol, text.substr(0, is_long ? 2 : 1)};
}

template <class T, class... Base>
bool parse(std::string_view text, T& number, Base... base) {
  const auto [end, fault] =
      std::from_chars(text.data(), text.data() + text.size(), number, base...);
  return fault == std::errc{} && end == text.data() + text.size();
}

}  // namespace

std::vector<Token> tokenize(std::string_view expression) {
  std::vector<Token> tokens;
  int position = 1;
  while (!expression.empty()) {
    Token token = first_token(expression);
    token.position = position;
    position += static_cast<int>(std::ranges::count_if(token.text, starts_character));
    expression.remove_prefix(token.text.size());
    if (token.text.find_first_not_of(" \t\r\n") != std::string_view::npos) tokens.push_back(token);
  }
  tokens.push_back({.position = position});
  return tokens;
}

Operand number_in(const Token& token) {
  const bool is_hex = is_hexadecimal(token.text);
  const std::string_view digits = token.text.substr(is_hex ? 2 : 0);
  if (std::int64_t number = 0; parse(digits, number, is_hex ? 16 : 10)) return number;
  if (std::uint64_t number = 0; parse(digits, number, is_hex ? 16 : 10)) return number;
  if (double number = 0; parse(token.text, number)) return number;
  throw ValueError(message_at(token, fmt::format("{:?} is not a usable number", token.text)));
}

std::string message_at(const Token& token, std::string_view problem) {
  return fmt::format("calc: at position {}: {}", token.position, problem);
}

}  // namespace voxmill::calculator
