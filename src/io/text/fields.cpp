#include "io/text/fields.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/format.hpp"
#include "io/text/reader.hpp"

namespace voxmill::io::text {
namespace {

/// Some writers give whole numbers a fraction of zero, but "2,000" may be two thousand.
std::optional<std::int64_t> parse_whole(std::string_view word, std::int64_t least) {
  if (word.ends_with(",000") || word.ends_with(".000")) return std::nullopt;
  const double number = parse_listed(word).value_or(NAN);
  if (number != std::floor(number) || number < least || number > 0x1p53) return std::nullopt;
  return static_cast<std::int64_t>(number);
}

}  // namespace

void Fields::set(std::string_view name, std::string_view value) {
  values_[folded(name)] = trimmed(value);
}

std::string_view Fields::get(std::string_view name) const {
  const auto found = values_.find(folded(name));
  return found == values_.end() ? std::string_view() : found->second;
}

std::string_view Fields::at(std::string_view name) const {
  if (!has(name)) bad_file(path_, fmt::format("is truncated or damaged: it lacks \"{}\"", name));
  return get(name);
}

std::string_view Fields::first_of(std::initializer_list<std::string_view> names) const {
  return *std::find_if(names.begin(), names.end() - 1, [&](auto name) { return has(name); });
}

std::vector<double> Fields::numbers(std::string_view name, std::size_t count,
                                    double otherwise) const {
  std::vector<double> values(count, otherwise);
  if (!has(name)) return values;
  const std::vector<std::string_view> words = split(get(name));
  for (std::size_t i = 0; i < count; ++i) {
    const auto number = i < words.size() ? parse_listed(words[i]) : std::nullopt;
    if (!number || std::isinf(*number)) refuse(name, fmt::format("{} numbers", count));
    values[i] = *number;
  }
  return values;
}

std::vector<std::int64_t> Fields::lengths(std::string_view name, std::size_t count) const {
  std::vector<std::int64_t> values;
  for (const std::string_view word : split(at(name))) {
    values.push_back(parse_whole(word, 1).value_or(0));
  }
  if (values.size() != count || std::ranges::count(values, 0) > 0) {
    refuse(name, count == 1 ? "a whole number of at least 1"
                            : fmt::format("{} whole numbers of at least 1", count));
  }
  return values;
}

std::int64_t Fields::integer(std::string_view name, std::int64_t least,
                             std::int64_t otherwise) const {
  const auto number = has(name) ? parse_whole(get(name), least) : otherwise;
  if (!number) refuse(name, fmt::format("a whole number of at least {}", least));
  return *number;
}

void Fields::refuse(std::string_view name, std::string_view requirement) const {
  bad_file(path_, fmt::format("has {} for \"{}\", which must be {}", excerpt(get(name)), name,
                              requirement));
}

}  // namespace voxmill::io::text
