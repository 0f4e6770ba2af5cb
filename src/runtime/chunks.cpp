#include "runtime/chunks.hpp"

#include "core/copy.hpp"
#include "core/grid.hpp"
#include "core/job.hpp"

namespace voxmill::runtime {

BoxReader::BoxReader(std::int64_t kept_bytes) : room_(kept_bytes) {
  while (room_ > 0 && !(claim_ = claim({}, room_))) room_ /= 2;
}

std::shared_ptr<BoxReader::Chunk> BoxReader::find(const Key& key, std::int64_t bytes) {
  const std::lock_guard lock(mutex_);
  if (const auto known = index_.find(key); known != index_.end()) {
    recent_.splice(recent_.begin(), recent_, known->second);
    return recent_.front();
  }
  auto chunk = std::make_shared<Chunk>();
  chunk->key = key;
  chunk->bytes = bytes + 512;  // With its entries here.
  index_[key] = recent_.insert(recent_.begin(), chunk);
  for (room_ -= chunk->bytes; room_ < 0; recent_.pop_back()) {
    room_ += recent_.back()->bytes;
    index_.erase(recent_.back()->key);
  }
  return chunk;
}

Buffer BoxReader::read(const graph::Source& source, const ImageInfo& info, const Box& box) {
  const Span span("read", sample_count(box.shape) * size_of(info.type));
  const std::optional<Shape> chunk_shape = source.chunk();
  if (!chunk_shape) return source.read(box);

  const auto part_of = [&](const Box& whole) {
    const auto chunk = find({&source, whole.start}, sample_count(whole.shape) * size_of(info.type));
    const std::lock_guard lock(chunk->decoding);
    if (!chunk->pixels.memory) chunk->pixels = source.read(whole);
    return chunk->pixels.crop(relative(overlap(whole, box), whole.start));
  };
  const Grid chunks(rounded_out(box, *chunk_shape, info.shape), *chunk_shape);
  if (chunks.count() == 1) return part_of(chunks[0]);
  Buffer pixels = allocate_host(info.type, box.shape);
  in_parallel(chunks.count(), [&](std::int64_t k) {
    copy_samples_serially(part_of(chunks[k]),
                          pixels.crop(relative(overlap(chunks[k], box), box.start)));
  });
  return pixels;
}

void write_box(graph::Sink& sink, const Box& box, const Buffer& pixels) {
  const Span span("write", pixels.bytes());
  const Grid chunks(box, sink.chunk().value_or(box.shape));
  in_parallel(chunks.count(), [&](std::int64_t k) {
    sink.write(chunks[k], pixels.crop(relative(chunks[k], box.start)));
  });
}

}  // namespace voxmill::runtime
