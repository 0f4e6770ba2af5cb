// The cards of a FITS header, as text. Those that are not changed keep every character.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace voxmill::io::fits {

inline constexpr std::int64_t kCardBytes = 80;
inline constexpr std::int64_t kBlockBytes = 2880;

/// The bytes that fill the last block of a header or its data.
constexpr std::int64_t padding_after(std::int64_t bytes) {
  return (kBlockBytes - bytes % kBlockBytes) % kBlockBytes;
}

struct Card {
  /// With the CONTINUE cards that follow it.
  std::string line;

  std::string_view keyword() const;
  /// Without quotes or a comment; empty if there is none.
  std::string value() const;
  std::optional<double> number() const;
  void rename(std::string_view keyword);
  void set(double number);
};

struct Cards {
  Cards() = default;
  /// Bytes that FITS forbids become question marks.
  explicit Cards(std::string_view lines);

  const Card* find(std::string_view keyword) const;
  /// Empty if there is no such card.
  std::string value(std::string_view keyword) const;
  double number(std::string_view keyword, double otherwise) const;
  std::optional<std::int64_t> integer(std::string_view keyword) const;

  /// Changes the card, or adds one.
  void set(std::string_view keyword, double number);
  void add(std::string_view keyword, std::int64_t integer);
  void add_bare(std::string_view keyword, std::string_view value, std::string_view comment = {});
  /// `text` has no quotes in it.
  void add_text(std::string_view keyword, std::string_view text, std::string_view comment = {});
  void append(const Cards& more) { all.insert(all.end(), more.all.begin(), more.all.end()); }
  void erase_if(const std::function<bool(const Card&)>& is_unwanted);
  void erase(std::string_view keyword);

  std::string lines() const;
  /// With END, in whole blocks.
  std::string blocks() const;

  std::vector<Card> all;
};

/// Whether `keyword` is among `patterns`, which spaces part. In these # stands for any digits, ?
/// for a letter or none, and * for anything.
bool is_one_of(std::string_view keyword, std::string_view patterns);

}  // namespace voxmill::io::fits
