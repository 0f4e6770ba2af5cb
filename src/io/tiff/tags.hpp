// A file's directories and their tags. libtiff rejects those of several microscopes, and does not
// tell where a tag's values lie.
#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/file.hpp"

namespace voxmill::io::tiff {

/// Small reads in a file's byte order, for one thread. Throws `FileError` beyond the file's end.
class Reader {
 public:
  /// Reads the header.
  explicit Reader(std::shared_ptr<const os::InputFile> file);

  const std::shared_ptr<const os::InputFile>& file() const { return file_; }
  const std::filesystem::path& path() const { return file_->path(); }
  bool is_swapped() const { return is_swapped_; }
  /// The size of an offset: 8 bytes in BigTIFF, else 4.
  int word() const { return word_; }
  std::uint64_t first_directory() const { return first_directory_; }

  /// `count` items of `size` bytes. They last until the next read.
  std::string_view bytes(std::uint64_t offset, std::uint64_t count, int size = 1);
  /// Up to the first zero byte.
  std::string text(std::uint64_t offset, std::uint64_t count);
  /// An unsigned number of up to 8 bytes.
  std::uint64_t whole(std::string_view digits) const;
  std::uint64_t whole(std::uint64_t offset, int size) { return whole(bytes(offset, size)); }
  double real(std::uint64_t offset) { return std::bit_cast<double>(whole(offset, 8)); }
  /// Of two 32-bit numbers; 0 if the second is.
  double fraction(std::uint64_t offset, bool has_sign = false);

 private:
  std::shared_ptr<const os::InputFile> file_;
  bool is_swapped_ = false;
  int word_ = 4;
  std::uint64_t first_directory_ = 0;
  std::string window_;
  std::uint64_t window_start_ = 0;
  /// Bytes that may still be read. Tags that all point at one long array would never end.
  std::uint64_t allowance_;
};

struct Tag {
  std::uint16_t number = 0;
  std::uint16_t type = 0;
  std::uint64_t count = 0;
  /// Of the values, even if they lie in the directory.
  std::uint64_t offset = 0;
};

class Directory {
 public:
  Directory(Reader& reader, std::uint64_t offset);

  Reader& reader() const { return *reader_; }
  std::uint64_t offset() const { return offset_; }
  /// 0 after the last.
  std::uint64_t next() const { return next_; }

  /// The first with that number, or null.
  const Tag* find(int number) const;
  /// None if the tag is absent or does not hold whole numbers.
  std::vector<std::uint64_t> wholes(int number) const;
  /// The first of them, which must have at most 32 bits.
  std::int64_t whole(int number, std::int64_t absent = 0) const;
  double real(int number, std::size_t index = 0, double absent = 0) const;
  std::string text(int number) const;

 private:
  Reader* reader_;
  std::uint64_t offset_;
  std::uint64_t next_ = 0;
  std::vector<Tag> tags_;
};

}  // namespace voxmill::io::tiff
