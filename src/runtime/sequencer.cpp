#include "runtime/sequencer.hpp"

#include "runtime/budget.hpp"
#include "runtime/chunks.hpp"

namespace voxmill::runtime {
namespace {

// The smallest stretch that is made of whole tiles.
Shape slab_for(const Shape& shape, const Shape& tile) {
  Shape slab = shape;
  for (const Axis axis : kAllAxes) {
    slab[axis] = tile[axis];
    if (tile[axis] > 1) break;
  }
  return slab;
}

}  // namespace

Sequencer::Sequencer(graph::Sink& sink, PixelType type, const Shape& shape, const Shape& tile)
    : sink_(sink),
      type_(type),
      shape_(shape),
      slab_(slab_for(shape, tile)),
      slabs_({{}, shape}, slab_) {}

std::shared_ptr<Store> Sequencer::take_next() {
  const std::lock_guard lock(mutex_);
  if (waiting_.empty()) return nullptr;
  const Box box = slabs_[next_];
  const auto first = waiting_.begin();
  if (first->first != box.start || first->second.samples < sample_count(box.shape)) return nullptr;
  return waiting_.extract(first).mapped().store;
}

void Sequencer::write(const Box& box, const Buffer& pixels) {
  const Box slab = rounded_out(box, slab_, shape_);
  // Waiting for the sink keeps the tiles from running ahead of it.
  std::unique_lock writing(writing_);
  if (box == slab && slab == slabs_[next_]) {
    write_box(sink_, box, pixels);
    ++next_;
  } else {
    writing.unlock();
    std::unique_lock lock(mutex_);
    Slab& waiting = waiting_[slab.start];
    if (!waiting.store) waiting.store = std::make_shared<Store>(type_, slab);
    lock.unlock();
    waiting.store->write(box, pixels);
    lock.lock();
    waiting.samples += sample_count(box.shape);
    lock.unlock();
    writing.lock();
  }
  for (; const std::shared_ptr<Store> store = take_next(); ++next_) {
    const Grid pieces(store->box(),
                      leading_part(store->box().shape, file_buffer_bytes() / size_of(type_)));
    for (std::int64_t k = 0; k < pieces.count(); ++k)
      write_box(sink_, pieces[k], store->read(pieces[k]));
  }
}

}  // namespace voxmill::runtime
