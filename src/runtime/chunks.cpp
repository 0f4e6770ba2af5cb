#include "runtime/chunks.hpp"

#include <algorithm>

#include "core/copy.hpp"
#include "core/grid.hpp"
#include "core/job.hpp"
#include "runtime/sweep.hpp"

namespace voxmill::runtime {
namespace {

// What a chunk's entries in the reader take.
constexpr std::int64_t kEntryBytes = 1024;
// Threads take small chunks several at a time.
constexpr std::int64_t kTaskBytes = 128 << 10;

void each_chunk(const Grid& chunks, PixelType type, const auto& function) {
  if (chunks.count() == 0) return;
  const std::int64_t bytes = sample_count(chunks[0].shape) * size_of(type);
  const std::int64_t run =
      std::clamp<std::int64_t>(std::min(divide_up(kTaskBytes, bytes), chunks.count() / 64), 1, 64);
  in_parallel(divide_up(chunks.count(), run), [&](std::int64_t task) {
    for (std::int64_t k = task * run; k < std::min((task + 1) * run, chunks.count()); ++k)
      function(chunks[k]);
  });
}

}  // namespace

BoxReader::BoxReader(std::int64_t kept_bytes) : room_(kept_bytes) {
  while (room_ > 0 && !(claim_ = claim({}, room_))) room_ /= 2;
}

BoxReader::BoxReader(const Sweep& sweep) : BoxReader(sweep.cached_bytes) {
  if (claim_) forecast_.emplace(sweep);
}

void BoxReader::rank(const Key& key, Chunk& chunk, std::int64_t rank, std::int64_t bytes) {
  ranked_.erase({std::exchange(chunk.rank, rank), key});
  ranked_.emplace(rank, key);
  room_ += std::exchange(chunk.bytes, bytes) - bytes;
}

void BoxReader::drop(Key key) {
  const auto entry = chunks_.extract(key);
  ranked_.erase({entry.mapped()->rank, key});
  room_ += entry.mapped()->bytes;
}

std::shared_ptr<BoxReader::Chunk> BoxReader::find(const Reading& reading, const Box& whole) {
  if (!claim_) return nullptr;
  std::vector<Forecast::Need> needs;
  bool is_shared = !reading.is_foreseen;
  for (Forecast::Need need : reading.needs) {
    need.box = overlap(need.box, whole);
    if (sample_count(need.box.shape) == 0) continue;
    is_shared = is_shared || need.tile != reading.tile;
    needs.push_back(need);
  }
  const Key key{&reading.source, whole.start};
  const std::lock_guard lock(mutex_);
  if (const auto known = chunks_.find(key); known != chunks_.end()) return known->second;
  if (!is_shared) return nullptr;
  const auto& chunk = chunks_[key] = std::make_shared<Chunk>();
  chunk->needs = std::move(needs);
  return chunk;
}

std::optional<Box> BoxReader::settle(const Reading& reading, const Box& whole, Chunk& chunk) {
  const Key key{&reading.source, whole.start};
  const std::lock_guard lock(mutex_);
  const auto entry = chunks_.find(key);
  if (entry == chunks_.end() || entry->second.get() != &chunk) return std::nullopt;
  Box kept = chunk.held;
  if (reading.is_foreseen) {
    // Lanes overtake each other, so tiles may have ended since the needs were listed.
    std::erase_if(chunk.needs, [&](const Forecast::Need& need) {
      return need.tile == reading.tile || forecast_.value().has_ended(need.tile);
    });
    if (chunk.needs.empty()) return drop(key), std::nullopt;
    Box needed = chunk.needs[0].box;
    for (const Forecast::Need& need : chunk.needs) needed = bounds(needed, need.box);
    if (sample_count(needed.shape) <= sample_count(kept.shape) / 2) kept = overlap(needed, kept);
  }
  rank(key, chunk, reading.is_foreseen ? chunk.needs[0].tile : --uses_,
       sample_count(kept.shape) * size_of(reading.type) + kEntryBytes);
  while (room_ < 0) drop(ranked_.rbegin()->second);
  return chunks_.contains(key) ? std::optional(kept) : std::nullopt;
}

Buffer BoxReader::part_of(const Reading& reading, const Box& whole) {
  const Box part = overlap(whole, reading.box);
  const std::shared_ptr<Chunk> chunk = find(reading, whole);
  if (!chunk) return reading.source.read(whole).crop(relative(part, whole.start));

  const std::lock_guard lock(chunk->decoding);
  if (overlap(chunk->held, part) != part) {
    chunk->pixels = reading.source.read(whole);
    chunk->held = whole;
  }
  Buffer pixels = chunk->pixels.crop(relative(part, chunk->held.start));
  if (const auto kept = settle(reading, whole, *chunk); kept && kept != chunk->held) {
    const Buffer rest = allocate_host(reading.type, kept->shape);
    copy_samples_serially(chunk->pixels.crop(relative(*kept, chunk->held.start)), rest);
    chunk->pixels = rest;
    chunk->held = *kept;
  }
  return pixels;
}

Buffer BoxReader::read(const graph::Source& source, const ImageInfo& info, const Box& box) {
  const Span span("read", sample_count(box.shape) * size_of(info.type));
  const std::optional<Shape> chunk_shape = source.chunk();
  if (!chunk_shape) return source.read(box);

  const Grid chunks(rounded_out(box, *chunk_shape, info.shape), *chunk_shape);
  Reading reading{source, info.type, box};
  if (forecast_) {
    const std::lock_guard lock(mutex_);
    reading.is_foreseen = forecast_->knows(source);
    reading.tile = forecast_->identify(source, box);
    reading.needs = forecast_->needs(source, chunks.box());
  }
  if (chunks.count() == 1) return part_of(reading, chunks[0]);
  Buffer pixels = allocate_host(info.type, box.shape);
  each_chunk(chunks, info.type, [&](const Box& whole) {
    copy_samples_serially(part_of(reading, whole),
                          pixels.crop(relative(overlap(whole, box), box.start)));
  });
  return pixels;
}

void BoxReader::pass(const Box& tile) {
  if (!forecast_) return;
  const std::lock_guard lock(mutex_);
  const std::optional<std::int64_t> ended = forecast_->pass(tile);
  if (!ended) return;
  // What still waits for this tile was kept for its parts, or decoded again after it had been read.
  for (auto next = ranked_.lower_bound({*ended, {}});
       next != ranked_.end() && next->first == *ended;) {
    const Key key = (next++)->second;
    Chunk& chunk = *chunks_.at(key);
    std::erase_if(chunk.needs,
                  [&](const Forecast::Need& need) { return forecast_->has_ended(need.tile); });
    chunk.needs.empty() ? drop(key) : rank(key, chunk, chunk.needs[0].tile, chunk.bytes);
  }
}

void write_box(graph::Sink& sink, const Box& box, const Buffer& pixels) {
  const Span span("write", pixels.bytes());
  each_chunk(Grid(box, sink.chunk().value_or(box.shape)), pixels.type,
             [&](const Box& chunk) { sink.write(chunk, pixels.crop(relative(chunk, box.start))); });
}

}  // namespace voxmill::runtime
