#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace voxmill::io::text {

/// A header's fields. Their names are compared without regard to case or spaces. A value that is
/// not what is asked for is refused, with its name and what it must be.
class Fields {
 public:
  explicit Fields(std::filesystem::path path) : path_(std::move(path)) {}

  const std::filesystem::path& path() const { return path_; }
  void set(std::string_view name, std::string_view value);
  /// Empty if there is no such field.
  std::string_view get(std::string_view name) const;
  bool has(std::string_view name) const { return !get(name).empty(); }
  /// Refuses a header that lacks the field.
  std::string_view at(std::string_view name) const;
  /// The first of several names for one thing that the header has, or else the last.
  std::string_view first_of(std::initializer_list<std::string_view> names) const;

  /// The first `count` numbers of a list; each is `otherwise` if there is no such field.
  std::vector<double> numbers(std::string_view name, std::size_t count, double otherwise) const;
  /// Exactly `count` lengths of at least 1.
  std::vector<std::int64_t> lengths(std::string_view name, std::size_t count) const;
  /// An optional whole number of at least `least`.
  std::int64_t integer(std::string_view name, std::int64_t least, std::int64_t otherwise) const;

  [[noreturn]] void refuse(std::string_view name, std::string_view requirement) const;

 private:
  std::filesystem::path path_;
  std::map<std::string, std::string> values_;
};

}  // namespace voxmill::io::text
