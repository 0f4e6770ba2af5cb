#include "runtime/outlets.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "core/copy.hpp"
#include "core/grid.hpp"
#include "core/job.hpp"
#include "runtime/budget.hpp"
#include "runtime/choice.hpp"
#include "runtime/sequencer.hpp"
#include "runtime/transfer.hpp"

namespace voxmill::runtime {
namespace {

// Puts a tile in its room, unless it was computed there.
void fill(Device& lane, const Buffer& tile, const Buffer& room) {
  if (tile.memory != room.memory || tile.offset != room.offset) copy_into(lane, tile, room);
}

void keep_store(const Node& node, std::shared_ptr<Store> store) {
  if (std::optional<Buffer> pixels = store->memory()) return node.keep(std::move(*pixels));
  node.keep(std::move(store));
}

class ToSink final : public Outlet {
 public:
  ToSink(const ImageInfo& info, std::shared_ptr<graph::Sink> sink)
      : type_(info.type), shape_(info.shape), sink_(std::move(sink)) {}

  Shape unit() const override { return sink_->chunk().value_or(kOneSample); }
  void begin(const Shape& tile) override {
    if (sink_->is_sequential()) sequencer_.emplace(*sink_, type_, shape_, tile);
  }
  void take(Device& lane, const Box& box, Computed tile) override {
    if (sample_count(box.shape) == 0) return;
    const Buffer pixels = move_to(lane, std::move(tile.buffer), {});
    sequencer_ ? sequencer_->write(box, pixels) : write_box(*sink_, box, pixels);
  }

 private:
  PixelType type_;
  Shape shape_;
  std::shared_ptr<graph::Sink> sink_;
  std::optional<Sequencer> sequencer_;
};

class ToStore : public Outlet {
 public:
  explicit ToStore(std::shared_ptr<Store> store) : store_(std::move(store)) {}

  std::optional<Buffer> room(const Box& box) override {
    const std::optional<Buffer> pixels = store_->memory();
    return pixels ? std::optional(pixels->crop(relative(box, store_->box().start))) : std::nullopt;
  }
  void take(Device& lane, const Box& box, Computed tile) override {
    if (const std::optional<Buffer> part = room(box)) return fill(lane, tile.buffer, *part);
    const Buffer pixels = move_to(lane, std::move(tile.buffer), {});
    const Span span("spill", pixels.bytes());
    store_->write(box, pixels);
  }

 protected:
  std::shared_ptr<Store> store_;
};

class KeepStore final : public ToStore {
 public:
  explicit KeepStore(const Image& image)
      : ToStore(std::make_shared<Store>(image.dtype(), Box{{}, image.info().shape})),
        image_(image) {}
  void end() override { keep_store(*image_.node(), store_); }

 private:
  Image image_;
};

class KeepBuffer final : public ToBuffer {
 public:
  KeepBuffer(const Image& image, Place place, Claim claim)
      : ToBuffer(image.info(), place, false), image_(image), claim_(std::move(claim)) {}
  void end() override { image_.node()->keep(holding(std::move(pixels), std::move(claim_))); }

 private:
  Image image_;
  Claim claim_;
};

class ToTable final : public Outlet {
 public:
  ToTable(std::shared_ptr<const Node> node, std::shared_ptr<Store> store, bool keeps)
      : node_(std::move(node)),
        store_(std::move(store)),
        keeps_(keeps && store_->box().shape == node_->info.shape) {}

  void begin(const Shape& /*tile*/) override {
    const Box& all = store_->box();
    const Grid parts(all, leading_part(all.shape, std::max<std::int64_t>(
                                                      all.shape[kX] * all.shape[kC], 1 << 13)));
    for (std::int64_t k = 0; k < parts.count(); ++k) {
      const Buffer part = allocate_host(PixelType::int64, parts[k].shape);
      each_index(part.shape, [&](const Index& at) {
        *part.data<std::int64_t>(at) = pattern::neutral(kind(at[kX]));
      });
      store_->write(parts[k], part);
    }
  }

  void take(Device& lane, const Box& domain, Computed tile) override {
    const Box box = table_box(node_->info.shape, domain);
    const Buffer merged = move_to(lane, std::move(tile.buffer), {});
    const std::lock_guard lock(mutex_);
    const Buffer old = store_->read(box);
    each_index(box.shape, [&](const Index& at) {
      std::int64_t& value = *merged.data<std::int64_t>(at);
      const std::int64_t other = *old.data<std::int64_t>(at);
      if (kind(at[kX]) == Kind::sum) {
        __builtin_add_overflow(value, other, &value);  // Wraps, as on the devices.
      } else {
        value = kind(at[kX]) == Kind::min ? std::min(value, other) : std::max(value, other);
      }
    });
    store_->write(box, merged);
  }

  void end() override {
    if (keeps_) keep_store(*node_, store_);
  }

 private:
  using Kind = pattern::Fold::Kind;

  Kind kind(std::int64_t result) const {
    return fold_ != nullptr ? fold_->kinds[result] : Kind::sum;
  }

  std::shared_ptr<const Node> node_;
  const pattern::Fold* fold_ = std::get_if<pattern::Fold>(&std::get<Apply>(node_->recipe).pattern);
  std::shared_ptr<Store> store_;
  bool keeps_;
  std::mutex mutex_;
};

}  // namespace

void ToBuffer::begin(const Shape& /*tile*/) {
  const Job::Scope outside_the_budget(nullptr);
  pixels = device_at(place_).allocate(info_.type, info_.shape);
  // Lanes are about to write to it, and its last user may not have finished.
  device_at(place_).synchronize();
}

std::optional<Buffer> ToBuffer::room(const Box& box) {
  return place_.is_host() ? std::optional(pixels.crop(box)) : std::nullopt;
}

void ToBuffer::take(Device& lane, const Box& box, Computed tile) {
  if (pixels.memory) return fill(lane, tile.buffer, pixels.crop(box));
  const bool suits = tile.buffer.place == place_ && (tile.is_fresh || !is_copy_);
  pixels = suits ? std::move(tile.buffer) : copy_to(lane, tile.buffer, place_);
}

std::shared_ptr<Outlet> to_sink(const ImageInfo& info, std::shared_ptr<graph::Sink> sink) {
  return std::make_shared<ToSink>(info, std::move(sink));
}

std::shared_ptr<Outlet> to_store(std::shared_ptr<Store> store) {
  return std::make_shared<ToStore>(std::move(store));
}

std::shared_ptr<Outlet> to_keep(const Image& image, Place place) {
  const std::optional<Buffer> pixels = image.node()->state().pixels;
  const bool is_there = pixels && pixels->place == place;
  Claim room = is_there ? nullptr : claim(place, checked_bytes(image.dtype(), image.info().shape));
  if (!room && !pixels) return std::make_shared<KeepStore>(image);
  return std::make_shared<KeepBuffer>(image, room ? place : pixels->place, room);
}

std::shared_ptr<Outlet> to_table(std::shared_ptr<const Node> reduction,
                                 std::shared_ptr<Store> store, bool keeps) {
  return std::make_shared<ToTable>(std::move(reduction), std::move(store), keeps);
}

}  // namespace voxmill::runtime
