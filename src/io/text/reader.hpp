// Lines, words and numbers of the formats whose headers are text: NRRD and MetaImage.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/file.hpp"

namespace voxmill::io::text {

/// Reads a file from some byte on. A line ends in LF, CRLF or CR.
class Reader {
 public:
  static constexpr int kEnd = -1;

  explicit Reader(const os::InputFile& file, std::int64_t start = 0) : file_(file), base_(start) {}

  std::int64_t position() const { return base_ + next_; }
  int peek() {
    return next_ < std::ssize(buffer_) || load() ? static_cast<unsigned char>(buffer_[next_])
                                                 : kEnd;
  }
  int get() {
    const int letter = peek();
    if (letter != kEnd) ++next_;
    return letter;
  }
  /// A line of a header, without the spaces around it or a byte order mark; nothing at the end of
  /// the file. Refuses more text than a header may have.
  std::optional<std::string> line();

 private:
  bool load();

  const os::InputFile& file_;
  /// Where `buffer_` lies in the file.
  std::int64_t base_;
  std::string buffer_;
  std::int64_t next_ = 0;
  std::int64_t lines_ = 0;
};

inline constexpr std::string_view kSpaces = " \t\r\n\v\f";

std::string_view trimmed(std::string_view text);

/// In lower case and without spaces, which is how keywords are compared.
std::string folded(std::string_view text);

/// The parts between any of `separators`, without the empty ones.
std::vector<std::string_view> split(std::string_view text, std::string_view separators = kSpaces);

/// The beginning of a file's text, fit for a message.
std::string excerpt(std::string_view text);

/// The whole of `word` as a number, whatever the locale.
template <class T>
std::optional<T> parse(std::string_view word) {
  if (word.starts_with('+')) word.remove_prefix(1);
  T value{};
  const auto [end, fault] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (fault != std::errc{} || end != word.data() + word.size()) return std::nullopt;
  return value;
}

/// A number of a list with spaces. A comma is then a decimal one, unless it ends the word.
std::optional<double> parse_listed(std::string_view word);

}  // namespace voxmill::io::text
