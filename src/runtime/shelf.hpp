#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "backends/blockwise.hpp"
#include "core/file.hpp"

namespace voxmill::runtime {

/// Numbered lists of rows of bytes: in memory while the budget of the job that puts them has room,
/// else in a file without a name. Any thread may call any member.
class Shelf {
 public:
  /// It may fill one in `parts` of what the budget keeps.
  explicit Shelf(int parts) : parts_(parts) {}
  ~Shelf();
  Shelf(const Shelf&) = delete;
  Shelf& operator=(const Shelf&) = delete;

  /// Copies the rows, in place of any that had this number.
  void put(std::int64_t number, const Arrays& rows);
  Arrays get(std::int64_t number) const;
  Buffer get(std::int64_t number, std::size_t row) const;
  void erase(std::int64_t number);

 private:
  class Entry;

  std::shared_ptr<const Entry> find(std::int64_t number) const;

  int parts_;
  mutable std::mutex mutex_;
  std::unordered_map<std::int64_t, std::shared_ptr<const Entry>> entries_;
  /// What it may still keep in memory.
  std::optional<std::int64_t> room_;
  std::optional<os::ScratchFile> file_;
  std::int64_t file_bytes_ = 0;
  /// The offsets of the file's unused places, by their lengths.
  std::multimap<std::int64_t, std::int64_t> gaps_;
};

}  // namespace voxmill::runtime
