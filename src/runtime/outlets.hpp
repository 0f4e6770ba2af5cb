// Where the tiles of a result go.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "runtime/demand.hpp"
#include "runtime/execute.hpp"
#include "runtime/store.hpp"

namespace voxmill::runtime {

class Outlet {
 public:
  virtual ~Outlet() = default;

  virtual Delivery delivery() const { return {}; }
  /// The sides of tiles are multiples of these, but at the far edges.
  virtual Shape unit() const { return kOneSample; }
  /// For `explain`, if more is done with the tiles than to put them away.
  virtual std::string describe() const { return {}; }
  /// Comes before the tiles, which have this shape or are parts of such. Does not come where one
  /// box will be all.
  virtual void begin(const Shape& /*tile*/) {}
  /// Host memory that the tile may be computed in. `take` still follows.
  virtual std::optional<Buffer> room(const Box& /*box*/) { return std::nullopt; }
  /// Lanes call this at the same time.
  virtual void take(Device& lane, const Box& box, Computed tile) = 0;
  virtual void end() {}
};

/// Collects a whole image at one place.
class ToBuffer : public Outlet {
 public:
  /// `info` outlives this. With `is_copy`, the pixels are dense and shared with nothing.
  ToBuffer(const ImageInfo& info, Place place, bool is_copy)
      : info_(info), place_(place), is_copy_(is_copy) {}

  Delivery delivery() const override { return {place_, true}; }
  void begin(const Shape& tile) override;
  std::optional<Buffer> room(const Box& box) override;
  void take(Device& lane, const Box& box, Computed tile) override;

  Buffer pixels;

 private:
  const ImageInfo& info_;
  Place place_;
  bool is_copy_;
};

std::shared_ptr<Outlet> to_sink(const ImageInfo& info, std::shared_ptr<graph::Sink> sink);
std::shared_ptr<Outlet> to_store(std::shared_ptr<Store> store);

/// Has the image keep its pixels: at `place` if the budget has room, else in a store.
std::shared_ptr<Outlet> to_keep(const Image& image, Place place);

/// Merges the tables of parts of a reduction's domain in `store`, which may hold only a part of the
/// table. With `keeps`, the node keeps a whole table.
std::shared_ptr<Outlet> to_table(std::shared_ptr<const Node> reduction,
                                 std::shared_ptr<Store> store, bool keeps);

}  // namespace voxmill::runtime
