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
  /// It may fill `share` of what the budget keeps. A file takes one writer at a time.
  explicit Shelf(double share, int files = 1) : share_(share), files_(files) {}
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

  struct File {
    std::optional<os::ScratchFile> contents;
    std::int64_t bytes = 0;
  };
  struct Place {
    os::ScratchFile* file = nullptr;
    std::int64_t offset = 0;
  };

  double share_;
  mutable std::mutex mutex_;
  std::unordered_map<std::int64_t, std::shared_ptr<const Entry>> entries_;
  /// What it may still keep in memory.
  std::optional<std::int64_t> room_;
  /// New places are in each by turns.
  std::vector<File> files_;
  std::size_t places_ = 0;
  /// The unused places, by their lengths.
  std::multimap<std::int64_t, Place> gaps_;
};

}  // namespace voxmill::runtime
