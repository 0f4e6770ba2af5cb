#include "io/fits/cards.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace voxmill::io::fits {
namespace {

constexpr std::size_t kKeywordBytes = 8;

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

template <class T>
std::optional<T> parsed(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  T number{};
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (fault != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

Card card_of(std::string_view keyword, std::string_view field, std::string_view comment) {
  std::string line =
      fmt::format("{:8}= {}{}{}", keyword, field, comment.empty() ? "" : " / ", comment);
  line.resize(kCardBytes, ' ');
  return {line};
}

bool matches(std::string_view keyword, std::string_view pattern) {
  for (const char wanted : pattern) {
    if (wanted == '*') return true;
    const char next = keyword.empty() ? '\0' : keyword[0];
    std::size_t count = next == wanted ? 1 : 0;
    if (wanted == '#') count = std::min(keyword.find_first_not_of("0123456789"), keyword.size());
    if (wanted == '?') count = next >= 'A' && next <= 'Z' ? 1 : 0;
    if (count == 0 && wanted != '?') return false;
    keyword.remove_prefix(count);
  }
  return keyword.empty();
}

}  // namespace

std::string_view Card::keyword() const {
  const std::string_view text = line;
  return trimmed(text.substr(0, text.starts_with("HIERARCH ") ? text.find('=') : kKeywordBytes));
}

std::string Card::value() const {
  if (line[kKeywordBytes] != '=') return {};
  const std::string_view field =
      trimmed(std::string_view(line).substr(0, kCardBytes).substr(kKeywordBytes + 1));
  if (!field.starts_with('\'')) return std::string(trimmed(field.substr(0, field.find('/'))));
  std::string text;
  for (std::size_t k = 1; k < field.size(); ++k) {
    if (field[k] == '\'' && !field.substr(++k).starts_with('\'')) break;
    text += field[k];
  }
  return std::string(trimmed(text));
}

std::optional<double> Card::number() const {
  std::string text = value();
  std::ranges::replace_if(
      text, [](char letter) { return letter == 'D' || letter == 'd'; }, 'E');
  const std::optional<double> number = parsed<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

void Card::rename(std::string_view keyword) {
  line.replace(0, kKeywordBytes, fmt::format("{:8.8}", keyword));
}

void Card::set(double number) {
  std::string digits = fmt::format("{}", number);
  std::ranges::replace(digits, 'e', 'E');
  if (digits.find('.') == std::string::npos) {
    digits.insert(std::min(digits.find('E'), digits.size()), ".0");
  }
  const std::string_view old = std::string_view(line).substr(0, kCardBytes);
  const std::string_view comment = old.substr(std::min(old.find('/'), old.size() - 1) + 1);
  *this = card_of(keyword(), fmt::format("{:>20}", digits), trimmed(comment));
}

Cards::Cards(std::string_view lines) {
  for (; std::ssize(lines) >= kCardBytes; lines.remove_prefix(kCardBytes)) {
    std::string line(lines.substr(0, kCardBytes));
    for (char& letter : line) {
      if (letter < ' ' || letter > '~') letter = letter == '\0' || letter == '\t' ? ' ' : '?';
    }
    if (all.empty() || !line.starts_with("CONTINUE")) all.emplace_back();
    all.back().line += line;
  }
}

const Card* Cards::find(std::string_view keyword) const {
  const auto found = std::ranges::find(all, keyword, &Card::keyword);
  return found == all.end() ? nullptr : &*found;
}

std::string Cards::value(std::string_view keyword) const {
  const Card* card = find(keyword);
  return card != nullptr ? card->value() : std::string();
}

double Cards::number(std::string_view keyword, double otherwise) const {
  const Card* card = find(keyword);
  return card != nullptr ? card->number().value_or(otherwise) : otherwise;
}

std::optional<std::int64_t> Cards::integer(std::string_view keyword) const {
  return parsed<std::int64_t>(value(keyword));
}

void Cards::set(std::string_view keyword, double number) {
  if (find(keyword) == nullptr) add_bare(keyword, "");
  // Readers differ on which of two equal keywords counts.
  for (Card& card : all) {
    if (card.keyword() == keyword) card.set(number);
  }
}

void Cards::add(std::string_view keyword, std::int64_t integer) {
  add_bare(keyword, std::to_string(integer));
}

void Cards::add_bare(std::string_view keyword, std::string_view value, std::string_view comment) {
  all.push_back(card_of(keyword, fmt::format("{:>20}", value), comment));
}

void Cards::add_text(std::string_view keyword, std::string_view text, std::string_view comment) {
  all.push_back(card_of(keyword, fmt::format("{:20}", fmt::format("'{:8}'", text)), comment));
}

void Cards::erase_if(const std::function<bool(const Card&)>& is_unwanted) {
  std::erase_if(all, is_unwanted);
}

void Cards::erase(std::string_view keyword) {
  erase_if([&](const Card& card) { return card.keyword() == keyword; });
}

std::string Cards::lines() const {
  std::string text;
  for (const Card& card : all) text += card.line;
  return text;
}

std::string Cards::blocks() const {
  const std::string text = lines() + "END";
  return text + std::string(padding_after(std::ssize(text)), ' ');
}

bool is_one_of(std::string_view keyword, std::string_view patterns) {
  while (!patterns.empty()) {
    const std::string_view pattern = patterns.substr(0, patterns.find(' '));
    if (matches(keyword, pattern)) return true;
    patterns.remove_prefix(std::min(pattern.size() + 1, patterns.size()));
  }
  return false;
}

}  // namespace voxmill::io::fits
