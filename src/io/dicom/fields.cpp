#include "io/dicom/fields.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace voxmill::io::dicom {
namespace {

template <class T>
std::vector<double> binary_numbers(std::string_view bytes) {
  std::vector<double> numbers(bytes.size() / sizeof(T));
  for (std::size_t k = 0; k < numbers.size(); ++k) numbers[k] = number_at<T>(bytes, k * sizeof(T));
  return numbers;
}

/// NaN stands for what is no number.
std::vector<double> decode(Kind kind, std::string_view bytes) {
  if (kind == Kind::uint16) return binary_numbers<std::uint16_t>(bytes);
  if (kind == Kind::uint32) return binary_numbers<std::uint32_t>(bytes);
  if (kind == Kind::float64) return binary_numbers<double>(bytes);
  std::vector<double> numbers;
  while (bytes.find_first_not_of(std::string_view("\\ \0", 3)) != std::string_view::npos) {
    const std::size_t end = std::min(bytes.find('\\'), bytes.size());
    numbers.push_back(parse_decimal(bytes.substr(0, end)).value_or(NAN));
    bytes.remove_prefix(std::min(end + 1, bytes.size()));
  }
  return numbers;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kPadding(" \0", 2);
  text.remove_prefix(std::min(text.find_first_not_of(kPadding), text.size()));
  return text.substr(0, text.find_last_not_of(kPadding) + 1);
}

std::optional<double> parse_decimal(std::string_view text) {
  std::string digits(trimmed(text));
  // Some writers follow their locale. A comma can mean nothing else here.
  std::ranges::replace(digits, ',', '.');
  const char* const end = digits.data() + digits.size();
  double number = NAN;
  const char* const stop =
      std::from_chars(digits.data() + (digits.starts_with('+') ? 1 : 0), end, number).ptr;
  return stop == end && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

std::string_view Fields::bytes(const Attribute& attribute) const {
  for (const Fields* fields = this; fields != nullptr; fields = fields->outer) {
    const auto found = fields->values.find(attribute.tag);
    if (found != fields->values.end()) return found->second;
  }
  return {};
}

std::vector<double> Fields::numbers(Key key, std::size_t least) const {
  std::vector<double> all = decode(key.kind, bytes(key));
  // The bound leaves room for any sum or product of them.
  if (!std::ranges::all_of(all, [](double number) { return std::abs(number) < 1e40; })) {
    throw Fault(fmt::format("is damaged: its {} is not a usable number", key.keyword));
  }
  if (!all.empty() && all.size() < least) {
    throw Fault(fmt::format("is damaged: its {} has {} numbers, and needs {}", key.keyword,
                            all.size(), least));
  }
  return all;
}

double Fields::number(Key key, double otherwise) const {
  const std::vector<double> all = numbers(key);
  return all.empty() ? otherwise : all.front();
}

double Fields::hint(std::initializer_list<Key> keys) const {
  for (const Key& key : keys) {
    const std::vector<double> all = decode(key.kind, bytes(key));
    if (!all.empty() && std::isfinite(all.front())) return all.front();
  }
  return 0;
}

}  // namespace voxmill::io::dicom
