#include "io/text/reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/job.hpp"
#include "core/letters.hpp"
#include "io/format.hpp"

namespace voxmill::io::text {
namespace {

constexpr std::int64_t kBufferBytes = 64 << 10;
constexpr std::int64_t kMostHeaderBytes = 32 << 20;
constexpr std::size_t kMostLineBytes = 4 << 20;
constexpr std::int64_t kMostLines = 500'000;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

}  // namespace

bool Reader::load() {
  stop_if_cancelled();
  base_ = position();
  next_ = 0;
  buffer_.resize(std::clamp<std::int64_t>(file_.size() - base_, 0, kBufferBytes));
  if (buffer_.empty()) return false;
  file_.read(base_, std::as_writable_bytes(std::span(buffer_)));
  return true;
}

std::optional<std::string> Reader::line() {
  if (peek() == kEnd) return std::nullopt;
  ++lines_;
  std::string text;
  int letter = get();
  for (;; letter = get()) {
    if (position() > kMostHeaderBytes || lines_ > kMostLines) {
      bad_file(file_.path(), fmt::format("has a header of more than {} MiB or {} lines",
                                         kMostHeaderBytes >> 20, kMostLines));
    }
    if (text.size() > kMostLineBytes) {
      bad_file(file_.path(), fmt::format("has a line of more than {} MiB", kMostLineBytes >> 20));
    }
    if (letter == kEnd || letter == '\n' || letter == '\r') break;
    text.push_back(static_cast<char>(letter));
  }
  if (letter == '\r' && peek() == '\n') get();
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return std::string(trimmed(text));
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

std::string folded(std::string_view text) {
  std::string result = lower_case(std::string(text));
  std::erase_if(result, [](char letter) { return kSpaces.find(letter) != std::string_view::npos; });
  return result;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (auto first = text.find_first_not_of(separators); first != std::string_view::npos;) {
    const auto end = text.find_first_of(separators, first);
    parts.push_back(text.substr(first, end - first));
    first = text.find_first_not_of(separators, end);
  }
  return parts;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLength = 80;
  return fmt::format("{:?}{}", text.substr(0, kLength), text.size() > kLength ? "..." : "");
}

std::optional<double> parse_listed(std::string_view word) {
  std::string number(word.substr(0, word.size() - (word.ends_with(',') ? 1 : 0)));
  std::ranges::replace(number, ',', '.');
  return parse<double>(number);
}

}  // namespace voxmill::io::text
