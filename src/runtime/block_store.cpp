#include "runtime/block_store.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backends/cpu/cpu.hpp"
#include "core/copy.hpp"
#include "core/job.hpp"
#include "runtime/settings.hpp"
#include "runtime/transfer.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::runtime {
namespace {

// A merge takes about this many times the bytes of its summaries, and may always take so little.
constexpr std::int64_t kMergeFactor = 3;
constexpr std::int64_t kSlightMerge = 64 << 20;

class ToBlocks final : public Outlet {
 public:
  ToBlocks(std::shared_ptr<const Node> node, std::shared_ptr<BlockStore> store, bool keeps)
      : node_(std::move(node)), store_(std::move(store)), keeps_(keeps) {}

  Shape unit() const override { return store_->blocks().block_shape(); }
  std::string describe() const override {
    return fmt::format("{} on the host, in {} blocks of {}; a merge of their seams",
                       pattern::operator_of(std::get<Apply>(node_->recipe).pattern)->describe(),
                       store_->blocks().count(), to_text(unit(), node_->info.axes));
  }
  void take(Device& lane, const Box& box, Computed tile) override {
    store_->add(box, move_to(lane, std::move(tile.buffer), {}));
  }
  void end() override {
    store_->merge();
    if (keeps_ && store_->blocks().domain().shape == node_->info.shape) node_->keep(store_);
  }

 private:
  std::shared_ptr<const Node> node_;
  std::shared_ptr<BlockStore> store_;
  bool keeps_;
};

}  // namespace

void Shelf::put(std::int64_t number, Buffer bytes) {
  std::unique_lock lock(mutex_);
  // Other stores and caches want their part too.
  if (!room_) room_ = kept_share(budget_at({})) / 3;
  if (Claim held = bytes.bytes() <= *room_ ? claim({}, bytes.bytes()) : nullptr) {
    *room_ -= bytes.bytes();
    entries_[number] = holding(std::move(bytes), std::move(held));
    return;
  }
  os::ScratchFile& file = file_ ? *file_ : file_.emplace();
  const Spilled place{std::exchange(file_bytes_, file_bytes_ + bytes.bytes()), bytes.bytes()};
  entries_[number] = place;
  lock.unlock();
  const Span span("spill", place.bytes);
  file.write(place.offset, items_in<const std::byte>(bytes));
}

Buffer Shelf::get(std::int64_t number) const {
  std::unique_lock lock(mutex_);
  const auto& entry = entries_.at(number);
  if (const auto* bytes = std::get_if<Buffer>(&entry)) return *bytes;
  const Spilled place = std::get<Spilled>(entry);
  lock.unlock();
  Buffer bytes = array_for<std::byte>(place.bytes);
  file_.value().read(place.offset, items_in<std::byte>(bytes));
  return bytes;
}

void BlockStore::add(const Box& box, const Buffer& samples) {
  const Span span("digest", samples.bytes());
  const std::vector<std::int64_t> numbers = blocks_.meeting(box);
  in_parallel(std::ssize(numbers), [&](std::int64_t k) {
    const Box part = relative(blocks_[numbers[k]], box.start);
    digests_.put(numbers[k], blocks_.digest(numbers[k], samples.crop(part)));
  });
}

void BlockStore::merge() {
  const Span span("merge");
  const std::int64_t most = std::max(work_share(budget_at({})), kSlightMerge) / kMergeFactor;
  for (std::int64_t first = 0; first < blocks_.count(); first += blocks_.in_a_frame()) {
    std::vector<Buffer> summaries(blocks_.in_a_frame());
    std::atomic<std::int64_t> bytes = 0;
    in_parallel(std::ssize(summaries), [&](std::int64_t k) {
      Buffer summary =
          blocks_.summarise(first + k, [&](std::int64_t block) { return digests_.get(block); });
      if ((bytes += summary.bytes()) <= most) summaries[k] = std::move(summary);
    });
    if (bytes > most) {
      throw MemoryError(fmt::format(
          "memory is {}, which is too small to merge the objects that cross between {} blocks; {} "
          "would do",
          bytes_text(budget_at({})), summaries.size(), bytes_text(2 * kMergeFactor * bytes)));
    }
    std::int64_t block = first;
    for (Buffer& patch : blocks_.merge(std::move(summaries)))
      patches_.put(block++, std::move(patch));
  }
}

Buffer BlockStore::read(const Box& box) const {
  return blocks_.read(
      box, [&](std::int64_t block) { return digests_.get(block); },
      [&](std::int64_t block) { return patches_.get(block); });
}

std::int64_t block_samples() {
  // They share the eighth of the budget that is for buffers, at some eight bytes a sample.
  return std::clamp<std::int64_t>(budget_at({}) / 64 / cpu::thread_count(), 1 << 12, 1 << 22);
}

std::shared_ptr<Outlet> to_blocks(std::shared_ptr<const Node> node,
                                  std::shared_ptr<BlockStore> store, bool keeps) {
  return std::make_shared<ToBlocks>(std::move(node), std::move(store), keeps);
}

}  // namespace voxmill::runtime
