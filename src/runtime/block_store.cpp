#include "runtime/block_store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "backends/cpu/cpu.hpp"
#include "core/copy.hpp"
#include "core/job.hpp"
#include "runtime/budget.hpp"
#include "runtime/round_store.hpp"
#include "runtime/seam_store.hpp"
#include "runtime/sweep.hpp"
#include "runtime/transfer.hpp"

namespace voxmill::runtime {
namespace {

// Blocks of this size count among the few megabytes that each thread may take.
constexpr std::int64_t kSlightBlock = 1 << 12;
constexpr std::int64_t kMostWithSeams = 1 << 22;
// All of a block is unpacked again for any change in its rim.
constexpr std::int64_t kMostInRounds = 1 << 21;
constexpr std::int64_t kBytesToDigest = 8;

class ToBlocks final : public Outlet {
 public:
  ToBlocks(std::shared_ptr<const Node> node, std::shared_ptr<BlockStore> store, bool keeps)
      : node_(std::move(node)), store_(std::move(store)), keeps_(keeps) {}

  Shape unit() const override { return store_->blocks().block_shape(); }
  std::int64_t voxels() const { return voxels_in(store_->blocks().domain()); }

  std::string describe() const override {
    return fmt::format("{} on the host, in {} blocks of {}; {}",
                       pattern::operator_of(apply().pattern)->describe(), store_->blocks().count(),
                       to_text(unit(), node_->info.axes), store_->describe());
  }

  void take(Device& lane, const Box& box, Computed tile) override {
    const Arrays loaded = collect(box, move_to(lane, std::move(tile.buffer), {}));
    if (loaded.empty()) return;
    const Span span("digest", loaded[0].bytes());
    const std::vector<std::int64_t> numbers = store_->blocks().meeting(box);
    in_parallel(std::ssize(numbers), [&](std::int64_t k) {
      Arrays parts = loaded;
      for (Buffer& part : parts)
        part = part.crop(relative(store_->blocks()[numbers[k]], box.start));
      store_->add(numbers[k], std::move(parts));
    });
  }

  void end() override {
    if (++ended_ < values()) return;
    const Portion portion(voxels());
    store_->settle();
    if (keeps_ && store_->blocks().domain().shape == node_->info.shape) node_->keep(store_);
  }

 private:
  const Apply& apply() const { return std::get<Apply>(node_->recipe); }
  std::size_t values() const { return apply().program.outputs.size(); }

  // A tile's values come one after another. Nothing, until the last has.
  Arrays collect(const Box& box, Buffer value) {
    const std::lock_guard lock(mutex_);
    Arrays& arrived = tiles_[box.start];
    arrived.push_back(std::move(value));
    return arrived.size() < values() ? Arrays{} : std::move(tiles_.extract(box.start).mapped());
  }

  std::shared_ptr<const Node> node_;
  std::shared_ptr<BlockStore> store_;
  bool keeps_;
  std::mutex mutex_;
  std::map<Index, Arrays> tiles_;
  std::size_t ended_ = 0;
};

}  // namespace

// Beside the tiles, blocks have the eighth of the budget that is for buffers. Rounds come after the
// tiles, and have their share.
std::shared_ptr<BlockStore> block_store(const Vertex& vertex, const Box& domain,
                                        std::int64_t samples) {
  const Shape frame = global_of(vertex)->frame_shape();
  const std::int64_t budget = budget_at({}) / cpu::thread_count();
  if (!is_iterative(vertex)) {
    const std::int64_t most = std::clamp(budget / 8 / kBytesToDigest, kSlightBlock, kMostWithSeams);
    return std::make_shared<SeamStore>(
        Seams(*vertex.node, domain, block_within(frame, std::min(samples, most))));
  }
  for (samples = std::min(samples, kMostInRounds);; samples /= 2) {
    Rounds rounds(*vertex.node, domain, block_within(frame, samples));
    if (samples <= kSlightBlock ||
        (rounds.bytes_to_begin() <= budget / 8 && rounds.bytes_to_advance() <= work_share(budget)))
      return std::make_shared<RoundStore>(std::move(rounds));
  }
}

std::shared_ptr<Outlet> to_blocks(std::shared_ptr<const Node> node,
                                  std::shared_ptr<BlockStore> store, bool keeps) {
  return std::make_shared<ToBlocks>(std::move(node), std::move(store), keeps);
}

std::int64_t voxels_after(const Outlet& outlet) {
  const auto* blocks = dynamic_cast<const ToBlocks*>(&outlet);
  return blocks != nullptr ? blocks->voxels() : 0;
}

}  // namespace voxmill::runtime
