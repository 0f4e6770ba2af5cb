#include "python/regions.hpp"

#include <nanobind/stl/vector.h>

#include <algorithm>
#include <map>
#include <thread>

#include "core/copy.hpp"
#include "core/grid.hpp"
#include "core/job.hpp"
#include "runtime/budget.hpp"
#include "runtime/store.hpp"
#include "voxmill/graph/build.hpp"
#include "voxmill/runtime/compute.hpp"
#include "voxmill/runtime/settings.hpp"

namespace voxmill::python {
namespace {

constexpr std::int64_t kLeastPieceBytes = 256 << 10;
constexpr std::int64_t kMostPieceBytes = 8 << 20;

/// One lock for a whole class, since its objects may share a file or a library's state. The GIL
/// guards the table, which is never destroyed.
std::recursive_timed_mutex& turn_of(nb::handle type) {
  static auto* const turns = new std::map<PyObject*, std::recursive_timed_mutex>;
  return (*turns)[type.ptr()];
}

std::unique_lock<std::recursive_timed_mutex> wait_for(std::recursive_timed_mutex* turn) {
  if (turn == nullptr) return {};
  std::unique_lock lock(*turn, std::defer_lock);
  while (!lock.try_lock_for(Job::kPollPeriod)) stop_if_cancelled();
  return lock;
}

nb::tuple to_key(const Box& box, const std::vector<Axis>& axes) {
  nb::list key;
  for (const Axis axis : axes) key.append(nb::slice(box.start[axis], box.end(axis)));
  return nb::tuple(key);
}

}  // namespace

Regions::Regions(nb::handle object)
    : object_(share(object)),
      shape_(nb::cast<std::vector<std::int64_t>>(object.attr("shape"))),
      fastest_first_(nb::cast<std::vector<std::size_t>>(object.attr("fastest_first"))),
      is_mapped_(!object.attr("mapping").is_none()),
      is_read_by_block_(nb::cast<bool>(object.attr("is_read_by_block"))) {
  nb::try_cast(object.attr("blocks"), blocks_);
  if (!nb::cast<bool>(object.attr("is_thread_safe"))) turn_ = &turn_of(data().type());
}

std::optional<Shape> Regions::blocks(const std::vector<Axis>& axes) const {
  if (blocks_.empty()) return std::nullopt;
  Shape shape = kOneSample;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    shape[axes[i]] = std::clamp<std::int64_t>(shape_[i], 1, blocks_[i]);
  }
  return shape;
}

Buffer Regions::allocate(PixelType type, const Shape& shape, const std::vector<Axis>& axes) const {
  Buffer pixels = allocate_host(type, shape);
  std::int64_t stride = 1;
  for (const std::size_t i : fastest_first_) {
    if (shape[axes[i]] > 1) pixels.strides[axes[i]] = stride;
    stride *= shape[axes[i]];
  }
  return pixels;
}

Shape Regions::piece_shape(const Box& box, PixelType type, const std::vector<Axis>& axes) const {
  const std::int64_t threads =
      turn_ != nullptr ? 1 : std::max(1U, std::thread::hardware_concurrency());
  const std::int64_t bytes =
      std::clamp(runtime::file_buffer_bytes() / threads, kLeastPieceBytes, kMostPieceBytes);
  Shape piece = blocks(axes).value_or(kOneSample);
  std::int64_t room = bytes / size_of(type) / sample_count(piece);
  for (const std::size_t i : fastest_first_) {
    const Axis axis = axes[i];
    const std::int64_t count = std::clamp<std::int64_t>(room, 1, box.shape[axis] / piece[axis]);
    piece[axis] *= count;
    // A map's pages come in between the rows of a piece too.
    room /= is_mapped_ ? shape_[i] : count;
  }
  return piece;
}

void Regions::transfer(const Box& box, const Buffer& pixels, const std::vector<Axis>& axes,
                       Access access) const {
  if (sample_count(box.shape) == 0) return;
  const Shape block = blocks(axes).value_or(kOneSample);
  Box whole;
  for (const Axis axis : kAllAxes) {
    whole.start[axis] = box.start[axis] / block[axis] * block[axis];
    whole.shape[axis] = divide_up(box.end(axis), block[axis]) * block[axis] - whole.start[axis];
  }
  const Grid pieces(whole, piece_shape(whole, pixels.type, axes));
  const auto move_piece = [&](std::int64_t k) {
    const Box piece = overlap(pieces[k], box);
    const auto turn = wait_for(turn_);
    stop_if_cancelled();
    with_gil([&] {
      const nb::object method =
          nb::getattr(object_.get(), access == Access::write ? "read" : "write");
      call_back(method, to_key(piece, axes),
                to_numpy(pixels.crop(relative(piece, box.start)), axes, access));
    });
  };
  if (turn_ == nullptr) return in_parallel(pieces.count(), move_piece);
  for (std::int64_t k = 0; k < pieces.count(); ++k) move_piece(k);
}

std::optional<Shape> RegionSource::chunk() const {
  return regions_->is_read_by_block() ? regions_->blocks(axes_) : std::nullopt;
}

Buffer RegionSource::read(const Box& box) const {
  Buffer pixels = regions_->allocate(type_, box.shape, axes_);
  regions_->transfer(box, pixels, axes_, Access::write);
  return pixels;
}

Image to_image(const Borrowed& borrowed, const Description& description, Copy copy) {
  if (const Place place = borrowed.array.place; copy == Copy::yes && !place.is_host()) {
    // `asimage` would wait for the snapshot; `guard_input` has the device wait instead.
    const Image own = asimage(borrowed.array, description, Copy::no);
    const Use where_it_lies(to_text(place));
    return graph::stored(own.info(), copy_pixels(own, place));
  }
  if (!borrowed.regions) return asimage(borrowed.array, description, copy);
  // An array without samples is described in the same way, and never read.
  ImageInfo info = asimage(borrowed.array, description, Copy::no).info();
  auto source =
      std::make_shared<RegionSource>(borrowed.regions, info.type, own_axes(info, description));
  return graph::sourced(std::move(info), std::move(source));
}

Image detached(const Image& image) {
  const auto store = std::make_shared<runtime::Store>(image.dtype(), Box{{}, image.info().shape});
  compute_into(std::array{Output{image, store}});
  return graph::sourced(image.info(), store);
}

}  // namespace voxmill::python
