#include "filters/kernel/signature.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "voxmill/core/error.hpp"

namespace voxmill::raw {
namespace {

constexpr std::array<std::string_view, 6> kRoles{"IN",  "TABLE",   "INOUT",
                                                 "OUT", "RAW_OUT", "SCALAR"};
constexpr std::array<std::string_view, 11> kTypes{"b8",  "u8",  "i8",  "u16", "i16", "u32",
                                                  "i32", "u64", "i64", "f32", "f64"};
constexpr std::string_view kSpace = " \t\r\n\f\v";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_in_word(char c) { return is_letter(c) || (c >= '0' && c <= '9'); }

// Gives the words and signs that are outside comments, literals and the preprocessor's lines.
class Reader {
 public:
  explicit Reader(const KernelSource& source) : source_(source), text_(source.text) {
    if (text_.starts_with(kByteOrderMark)) end_ = kByteOrderMark.size();
    if (const std::size_t at = text_.find('\0'); at != std::string_view::npos) {
      start_ = at;
      refuse("the source holds a zero byte, but must be text in UTF-8");
    }
  }

  /// Empty at the end.
  std::string_view next() {
    for (skip_blanks(); end_ < text_.size() && text_[end_] == '#'; skip_blanks()) skip_directive();
    return token();
  }

  void expect(std::string_view sign) {
    if (const std::string_view found = next(); found != sign)
      refuse(fmt::format("expected '{}', but found '{}'", sign, found));
  }

  std::string name() {
    const std::string_view found = next();
    if (!is_identifier(found)) refuse(fmt::format("expected a name, but found '{}'", found));
    return std::string(found);
  }

  /// Of the last token.
  std::size_t start() const { return start_; }
  std::size_t end() const { return end_; }

  [[noreturn]] void refuse(std::string_view fault) const {
    throw ValueError(fmt::format("kernel: {}:{}: {}", source_.file,
                                 source_.line + std::ranges::count(text_.substr(0, start_), '\n'),
                                 fault));
  }

 private:
  // Just past the first `sign` from `from` on that no backslash escapes.
  std::size_t past(char sign, std::size_t from) const {
    for (std::size_t at = from; at < text_.size(); ++at) {
      if (text_[at] == sign || text_[at] == '\n') return at + 1;
      if (text_[at] == '\\') at += text_.substr(at + 1).starts_with("\r\n") ? 2 : 1;
    }
    return text_.size();
  }

  std::string_view token() {
    start_ = end_;
    if (end_ == text_.size()) return {};
    const char first = text_[end_++];
    if (first == '"' || first == '\'') end_ = past(first, end_);
    while (is_in_word(first) && end_ < text_.size() && is_in_word(text_[end_])) ++end_;
    return text_.substr(start_, end_ - start_);
  }

  bool skip_block_comment() {
    if (!text_.substr(end_).starts_with("/*")) return false;
    end_ = std::min(text_.find("*/", end_ + 2), text_.size() - 2) + 2;
    return true;
  }

  void skip_blanks() {
    for (;;) {
      end_ = std::min(text_.find_first_not_of(kSpace, end_), text_.size());
      if (text_.substr(end_).starts_with("//")) {
        end_ = past('\n', end_);
      } else if (!skip_block_comment()) {
        return;
      }
    }
  }

  void skip_directive() {
    end_ = std::min(text_.find_first_not_of(" \t", end_ + 1), text_.size());
    if (text_.substr(end_).starts_with("include")) {
      start_ = end_;
      refuse("a kernel's source cannot include files");
    }
    while (end_ < text_.size() && text_[end_] != '\n' && !text_.substr(end_).starts_with("//")) {
      if (skip_block_comment() || token() != "\\") continue;
      end_ = past('\n', end_);
    }
  }

  const KernelSource& source_;
  std::string_view text_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
};

// From after KERNEL to the brace that opens the body.
Signature read_head(Reader& reader) {
  reader.expect("(");
  Signature signature{reader.name()};
  for (std::string_view sign = reader.next(); sign != ")"; sign = reader.next()) {
    if (sign != ",") reader.refuse(fmt::format("expected ',' or ')', but found '{}'", sign));
    const std::string_view word = reader.next();
    const auto* const role = std::ranges::find(kRoles, word);
    if (role == kRoles.end()) {
      reader.refuse(fmt::format("a parameter begins with '{}', but must be one of {}", word,
                                fmt::join(kRoles, ", ")));
    }
    reader.expect("(");
    signature.types.push_back(reader.name());
    reader.expect(",");
    std::string name = reader.name();
    if (name.starts_with("vm_") || name == "items" || name == "blocks" || name == "halo" ||
        std::ranges::count(signature.parameters, name, &KernelParameter::name) > 0) {
      reader.refuse(fmt::format("the name {} is taken", name));
    }
    signature.parameters.push_back(
        {static_cast<KernelParameter::Role>(role - kRoles.begin()), {}, std::move(name)});
    reader.expect(")");
  }
  if (std::ranges::none_of(signature.parameters, &KernelParameter::is_output))
    reader.refuse(fmt::format("{} has no OUT, RAW_OUT or INOUT", signature.name));
  reader.expect("{");
  return signature;
}

void blank(std::string& text, std::size_t start, std::size_t end) {
  for (std::size_t at = start; at < end; ++at) {
    if (text[at] != '\n' && text[at] != '\r') text[at] = ' ';
  }
}

// Takes the body out of `text`, but for its lines of the preprocessor.
void drop_body(Reader& reader, std::string& text) {
  for (int depth = 1; depth > 0;) {
    const std::string_view token = reader.next();
    if (token.empty()) reader.refuse("a kernel's braces are not closed");
    depth += token == "{" ? 1 : token == "}" ? -1 : 0;
    blank(text, reader.start(), reader.end());
  }
}

}  // namespace

Signature read_signature(const KernelSource& source, std::string_view name) {
  Reader reader(source);
  std::string text = source.text;
  if (text.starts_with(kByteOrderMark)) blank(text, 0, kByteOrderMark.size());
  std::vector<std::string> names;
  Signature chosen;
  for (std::string_view token = reader.next(); !token.empty(); token = reader.next()) {
    if (token != "KERNEL") continue;
    const std::size_t start = reader.start();
    Signature signature = read_head(reader);
    if (std::ranges::count(names, signature.name) > 0)
      reader.refuse(fmt::format("there are two kernels named {}", signature.name));
    names.push_back(signature.name);
    blank(text, start, reader.end());
    if (!name.empty() && name != signature.name) {
      drop_body(reader, text);
      continue;
    }
    // Of the same length as KERNEL, so that columns stay as they are.
    text.replace(start, 6, "VM_RUN");
    chosen = std::move(signature);
  }
  if (names.empty())
    throw ValueError(fmt::format("kernel: {} has no KERNEL(name, ...)", source.file));
  if (chosen.name.empty() || (name.empty() && names.size() > 1)) {
    throw ValueError(
        fmt::format("kernel: name is \"{}\", but must be one of {}", name, fmt::join(names, ", ")));
  }
  chosen.text = std::move(text);
  return chosen;
}

bool is_identifier(std::string_view word) {
  return !word.empty() && is_letter(word[0]) && std::ranges::all_of(word, is_in_word);
}

std::string_view dialect_name(PixelType type) { return kTypes[static_cast<int>(type)]; }

std::optional<PixelType> dialect_type(std::string_view name) {
  const auto* const found = std::ranges::find(kTypes, name);
  if (found == kTypes.end()) return std::nullopt;
  return static_cast<PixelType>(found - kTypes.begin());
}

}  // namespace voxmill::raw
