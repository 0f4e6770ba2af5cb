#include "runtime/shelf.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/job.hpp"
#include "runtime/budget.hpp"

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

}  // namespace

/// Its place is free again once the last reader has let go of it.
class Shelf::Entry {
 public:
  Entry(Shelf& shelf, const Arrays& rows) : shelf_(shelf) {
    for (const Buffer& row : rows) ends_.push_back(start(ends_.size()) + row.bytes());
    const std::int64_t bytes = start(rows.size());
    take_place(place_for(bytes));
    if (claim_) {
      memory_ = gathered(rows);
    } else {
      const Span span("spill", bytes);
      const Buffer all = rows.size() == 1 ? rows[0] : gathered(rows);
      shelf_.file_.value().write(offset_, items_in<const std::byte>(all));
    }
  }

  ~Entry() {
    const std::lock_guard lock(shelf_.mutex_);
    if (claim_) {
      shelf_.room_ = shelf_.room_.value_or(0) + length_;
    } else {
      shelf_.gaps_.emplace(length_, offset_);
    }
  }
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;

  std::size_t count() const { return ends_.size(); }

  Buffer row(std::size_t k) const {
    const std::int64_t bytes = ends_.at(k) - start(k);
    if (claim_) return memory_.crop({{0, 0, 0, start(k), 0}, {1, 1, 1, bytes, 1}});
    Buffer read = array_for<std::byte>(bytes);
    shelf_.file_.value().read(offset_ + start(k), items_in<std::byte>(read));
    return read;
  }

 private:
  std::int64_t start(std::size_t k) const { return k == 0 ? 0 : aligned(ends_[k - 1]); }

  Buffer gathered(const Arrays& rows) const {
    Buffer all = array_for<std::byte>(start(rows.size()));
    for (std::size_t k = 0; k < rows.size(); ++k) {
      if (rows[k].bytes() > 0)
        std::memcpy(all.address() + start(k), rows[k].address(), rows[k].bytes());
    }
    return all;
  }

  void take_place(std::int64_t length) {
    length_ = length;
    const std::lock_guard lock(shelf_.mutex_);
    if (!shelf_.room_) shelf_.room_ = kept_share(budget_at({})) / shelf_.parts_;
    if (length <= *shelf_.room_) claim_ = claim({}, length);
    if (claim_) {
      *shelf_.room_ -= length;
    } else if (const auto gap = shelf_.gaps_.find(length); gap != shelf_.gaps_.end()) {
      offset_ = shelf_.gaps_.extract(gap).mapped();
    } else {
      if (!shelf_.file_) shelf_.file_.emplace();
      offset_ = std::exchange(shelf_.file_bytes_, shelf_.file_bytes_ + length);
    }
  }

  Shelf& shelf_;
  std::vector<std::int64_t> ends_;
  std::int64_t length_ = 0;
  /// Without one, the rows are in the file from `offset_` on.
  Claim claim_;
  Buffer memory_;
  std::int64_t offset_ = 0;
};

Shelf::~Shelf() { entries_.clear(); }

void Shelf::put(std::int64_t number, const Arrays& rows) {
  auto entry = std::make_shared<const Entry>(*this, rows);
  const std::lock_guard lock(mutex_);
  entries_[number].swap(entry);
}

Arrays Shelf::get(std::int64_t number) const {
  const std::shared_ptr<const Entry> entry = find(number);
  Arrays rows(entry->count());
  for (std::size_t k = 0; k < rows.size(); ++k) rows[k] = entry->row(k);
  return rows;
}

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
