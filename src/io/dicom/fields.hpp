#pragma once

#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "io/dicom/attributes.hpp"

namespace voxmill::io::dicom {

/// What is wrong with a file, such as "is truncated". It quotes no text of the file.
struct Fault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The little-endian number at `offset`.
template <class T>
T number_at(std::string_view bytes, std::size_t offset = 0) {
  if (offset + sizeof(T) > bytes.size()) throw Fault("is truncated");
  T number;
  std::memcpy(&number, bytes.data() + offset, sizeof number);
  return number;
}

/// Without spaces and zero bytes at either end.
std::string_view trimmed(std::string_view text);

/// None unless all of `text` is a finite number.
std::optional<double> parse_decimal(std::string_view text);

/// The attributes of a data set, or of an item in one.
struct Fields {
  /// Binary values are little-endian.
  std::map<std::uint32_t, std::string> values;
  std::map<std::uint32_t, std::vector<Fields>> lists;
  /// Where to look for what is missing here.
  const Fields* outer = nullptr;

  /// An attribute without a value counts as missing.
  std::string_view bytes(const Attribute& attribute) const;
  bool has(Key key) const { return !bytes(key).empty(); }
  std::string_view text(Key key) const { return trimmed(bytes(key)); }
  /// None if it is missing. Throws `Fault` if it has something else than numbers, or fewer than
  /// `least`.
  std::vector<double> numbers(Key key, std::size_t least = 1) const;
  double number(Key key, double otherwise) const;
  /// For what only orders and names images: the first of `keys` that is a number, or else 0.
  double hint(std::initializer_list<Key> keys) const;
};

}  // namespace voxmill::io::dicom
