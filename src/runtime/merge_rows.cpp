// Merging rows: a radix sort of their keys, over only the bits that differ, and then one pass.
#include <array>
#include <atomic>
#include <tuple>
#include <utility>

#include "core/lists.hpp"
#include "runtime/listing.hpp"

namespace voxmill::runtime {
namespace {

using namespace label_rows;

constexpr i64 kStretch = 1 << 14;
constexpr int kDigitBits = 10;

struct Entry {
  u64 label;
  u64 tag;
  const u64* row;
};

class Entries {
 public:
  Entries(std::span<const Buffer> parts, int words) {
    for (const Buffer& part : parts) count_ += part.shape[kY];
    memory_ = allocate_host(PixelType::uint8, {1, 2, count_, sizeof(Entry), 1});
    Entry* next = entries_ = memory_.data<Entry>();
    spare_ = entries_ + count_;
    for (const Buffer& part : parts) {
      in_stretches(part.shape[kY], kStretch, [&](i64 /*stretch*/, i64 first, i64 end) {
        take(part.data<u64>() + first * words, words, {next + first, next + end});
      });
      next += part.shape[kY];
    }
  }

  std::span<const Entry> sorted() {
    const u64 tags = ones_[kTagField] & zeros_[kTagField];
    sort_by(&Entry::tag, tags & low_bits(32));
    sort_by(&Entry::label, ones_[kLabelField] & zeros_[kLabelField]);
    sort_by(&Entry::tag, tags & ~low_bits(32));
    return {entries_, entries_ + count_};
  }

 private:
  void take(const u64* row, int words, std::span<Entry> entries) {
    std::array<u64, 2> ones{};
    std::array<u64, 2> zeros{};
    for (Entry& entry : entries) {
      entry = {row[kLabelField], row[kTagField], row};
      for (std::size_t k = 0; k < 2; ++k) {
        ones[k] |= row[k];
        zeros[k] |= ~row[k];
      }
      row += words;
    }
    for (std::size_t k = 0; k < 2; ++k) {
      ones_[k] |= ones[k];
      zeros_[k] |= zeros[k];
    }
  }

  void sort_by(u64 Entry::*key, u64 bits) {
    while (bits != 0) {
      const int shift = std::countr_zero(bits);
      const int span = std::bit_width(bits >> shift);
      const int width = static_cast<int>(divide_up(span, divide_up(span, kDigitBits)));
      sort_by_digit(key, shift, width);
      bits &= ~(low_bits(width) << shift);
    }
  }

  void sort_by_digit(u64 Entry::*key, int shift, int width) {
    const i64 stretches = divide_up(count_, kStretch);
    std::vector<i64> places(stretches << width);
    const auto each_entry = [&](const auto& function) {
      in_stretches(count_, kStretch, [&](i64 stretch, i64 first, i64 end) {
        i64* const own = places.data() + (stretch << width);
        for (const Entry& entry : std::span(entries_ + first, entries_ + end))
          function(entry, own[entry.*key >> shift & low_bits(width)]);
      });
    };
    each_entry([](const Entry& /*entry*/, i64& count) { ++count; });
    for (i64 digit = 0, total = 0; digit < i64{1} << width; ++digit) {
      for (i64 stretch = 0; stretch < stretches; ++stretch)
        total += std::exchange(places[(stretch << width) + digit], total);
    }
    each_entry([to = spare_](const Entry& entry, i64& place) { to[place++] = entry; });
    std::swap(entries_, spare_);
  }

  i64 count_ = 0;
  Buffer memory_;
  Entry* entries_ = nullptr;
  Entry* spare_ = nullptr;
  /// The bits of the labels and of the tags that are set in some entry, and clear in some.
  std::array<std::atomic<u64>, 2> ones_{};
  std::array<std::atomic<u64>, 2> zeros_{};
};

bool is_merged(const Buffer& rows) {
  const i64 words = rows.shape[kX];
  const auto key = [](const u64* row) {
    return std::tuple(frame_in(row[kTagField]), row[kLabelField], row[kTagField]);
  };
  std::atomic<bool> ascends = true;
  in_stretches(rows.shape[kY] - 1, kStretch, [&](i64 /*stretch*/, i64 first, i64 end) {
    const u64* row = rows.data<u64>() + first * words;
    for (; first < end && key(row) < key(row + words); ++first) row += words;
    if (first < end) ascends = false;
  });
  return ascends;
}

}  // namespace

Buffer merge_rows(const Fields& fields, std::span<const Buffer> parts) {
  if (parts.size() == 1 && is_merged(parts[0])) return parts[0];
  const int words = fields.words();
  Entries all(parts, words);
  const std::span<const Entry> entries = all.sorted();
  const Buffer groups = group_starts(std::ssize(entries), [&](i64 k) {
    return entries[k].label == entries[k - 1].label && entries[k].tag == entries[k - 1].tag;
  });
  const i64* const starts = groups.data<i64>();
  Buffer merged = fields.allocate(groups.shape[kX] - 1);
  in_stretches(merged.shape[kY], kStretch, [&](i64 /*stretch*/, i64 first, i64 end) {
    u64* row = merged.data<u64>() + first * words;
    for (i64 group = first; group < end; ++group, row += words) {
      std::copy_n(entries[starts[group]].row, words, row);
      for (i64 k = starts[group] + 1; k < starts[group + 1]; ++k) fields.merge(row, entries[k].row);
    }
  });
  return merged;
}

}  // namespace voxmill::runtime
