#include "runtime/shelf.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/job.hpp"
#include "runtime/budget.hpp"
#include "runtime/packing.hpp"

namespace voxmill::runtime {
namespace {

constexpr std::int64_t kAlignment = 8;

// Eight lengths to an octave, so that rows which change a little find places again. This also
// covers what the pool adds in memory.
std::int64_t place_for(std::int64_t bytes) {
  const auto octave = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(bytes));
  const std::int64_t step = std::max<std::int64_t>(octave / 8, 512);
  return (bytes / step + 1) * step;
}

std::int64_t aligned(std::int64_t bytes) { return divide_up(bytes, kAlignment) * kAlignment; }

Buffer part_of(const Buffer& row, std::int64_t first, std::int64_t end) {
  return row.crop({{0, 0, 0, first, 0}, {1, 1, 1, end - first, 1}});
}

}  // namespace

/// Its place is free again once the last reader has let go of it.
class Shelf::Entry {
 public:
  Entry(Shelf& shelf, const Arrays& rows) : shelf_(shelf) {
    for (const Buffer& row : rows) ends_.push_back(start(ends_.size()) + row.bytes());
    const std::int64_t bytes = start(rows.size());
    take_place(place_for(bytes));
    if (claim_) {
      memory_ = gathered(rows, array_for<std::byte>(bytes));
    } else {
      const Span span("spill", bytes);
      const Buffer all = rows.size() == 1 ? rows[0] : gathered(rows, passing_row(bytes));
      place_.file->write(place_.offset, items_in<const std::byte>(all));
    }
  }

  ~Entry() {
    const std::lock_guard lock(shelf_.mutex_);
    if (claim_) {
      shelf_.room_ = shelf_.room_.value_or(0) + length_;
    } else {
      shelf_.gaps_.emplace(length_, place_);
    }
  }
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;

  Buffer row(std::size_t k) const { return bytes_at(start(k), ends_.at(k)); }

  Arrays rows() const {
    if (ends_.empty()) return {};
    const Buffer all = bytes_at(0, ends_.back());
    Arrays rows(ends_.size());
    for (std::size_t k = 0; k < rows.size(); ++k) rows[k] = part_of(all, start(k), ends_[k]);
    return rows;
  }

 private:
  std::int64_t start(std::size_t k) const { return k == 0 ? 0 : aligned(ends_[k - 1]); }

  Buffer bytes_at(std::int64_t first, std::int64_t end) const {
    if (claim_) return part_of(memory_, first, end);
    Buffer read = passing_row(end - first);
    place_.file->read(place_.offset + first, items_in<std::byte>(read));
    return read;
  }

  Buffer gathered(const Arrays& rows, Buffer all) const {
    for (std::size_t k = 0; k < rows.size(); ++k) {
      if (rows[k].bytes() > 0)
        std::memcpy(all.address() + start(k), rows[k].address(), rows[k].bytes());
    }
    return all;
  }

  void take_place(std::int64_t length) {
    length_ = length;
    const std::lock_guard lock(shelf_.mutex_);
    if (!shelf_.room_)
      shelf_.room_ = std::llround(shelf_.share_ * static_cast<double>(kept_share(budget_at({}))));
    if (length <= *shelf_.room_) claim_ = claim({}, length);
    if (claim_) {
      *shelf_.room_ -= length;
    } else if (const auto gap = shelf_.gaps_.find(length); gap != shelf_.gaps_.end()) {
      place_ = shelf_.gaps_.extract(gap).mapped();
    } else {
      auto& [contents, bytes] = shelf_.files_[shelf_.places_++ % shelf_.files_.size()];
      place_ = {contents ? &*contents : &contents.emplace(), bytes};
      bytes += length;
    }
  }

  Shelf& shelf_;
  std::vector<std::int64_t> ends_;
  std::int64_t length_ = 0;
  /// Without one, the rows are in a file.
  Claim claim_;
  Buffer memory_;
  Place place_;
};

Shelf::~Shelf() { entries_.clear(); }

void Shelf::put(std::int64_t number, const Arrays& rows) {
  auto entry = std::make_shared<const Entry>(*this, rows);
  const std::lock_guard lock(mutex_);
  entries_[number].swap(entry);
}

Arrays Shelf::get(std::int64_t number) const { return find(number)->rows(); }

Buffer Shelf::get(std::int64_t number, std::size_t row) const { return find(number)->row(row); }

void Shelf::erase(std::int64_t number) {
  std::unique_lock lock(mutex_);
  const auto entry = entries_.extract(number);
  lock.unlock();
}

std::shared_ptr<const Shelf::Entry> Shelf::find(std::int64_t number) const {
  const std::lock_guard lock(mutex_);
  return entries_.at(number);
}

}  // namespace voxmill::runtime
