#include "io/slices/source.hpp"

#include <oneapi/tbb/task_arena.h>

#include <algorithm>

#include "core/grid.hpp"
#include "core/job.hpp"
#include "io/format.hpp"
#include "io/origin.hpp"
#include "runtime/chunks.hpp"
#include "runtime/walk.hpp"
#include "voxmill/graph/build.hpp"
#include "voxmill/runtime/compute.hpp"
#include "voxmill/runtime/settings.hpp"

namespace voxmill::io::slices {
namespace {

// Of a file that is decoded whole, and kept in memory or on disk.
constexpr std::int64_t kMostChunkBytes = 16 << 20;
constexpr std::size_t kMostHeld = 32;
constexpr std::string_view kStep = "read: ";

std::optional<Shape> chunk_of(const Image& image) {
  const runtime::Walk graph = runtime::walk({&image, 1});
  const auto* source = dynamic_cast<const FileSource*>(graph.vertices.front().source.get());
  if (source == nullptr || (!source->is_decoded_whole() && !source->chunk())) return std::nullopt;
  if (source->chunk() && graph.vertices.size() == 1) return source->chunk();
  // The channels of a pixel stay together.
  const Shape& shape = image.info().shape;
  return leading_part(shape, std::max(kMostChunkBytes / size_of(image.dtype()), shape[kC]));
}

Buffer read_box(const Image& image, const Box& box) {
  if (const Node::Reader source = image.node()->state().source) {
    return runtime::BoxReader().read(*source, image.info(), box);
  }
  // The format turns or scales what it reads, which takes a job of its own.
  ImageInfo info = image.info();
  info.shape = box.shape;
  const Job* const outer = Job::current();
  const Use quietly({.device = "cpu",
                     .memory = outer != nullptr ? outer->memory : std::nullopt,
                     .progress = [](const Progress& /*progress*/) {}});
  return read_pixels(graph::viewed(std::move(info), image, {.start = box.start}));
}

}  // namespace

Image Member::open(const ReadOptions& options) {
  const os::Witness witness(identity);
  return open_file(path, options);
}

Source::Source(std::vector<Member> members, const Shape& counts, const Image& first,
               ReadOptions options)
    : members_(std::move(members)),
      counts_(counts),
      type_(first.dtype()),
      shape_(first.info().shape),
      options_(std::move(options)),
      chunk_(chunk_of(first)) {
  for (Member& each : members_) each.path = std::filesystem::absolute(each.path);
}

Image Source::member(std::size_t number, bool is_read_whole) const {
  const auto held = [&] {
    return std::ranges::find(recent_, number, &std::pair<std::size_t, Image>::first);
  };
  if (const std::lock_guard lock(mutex_); held() != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, held());
    return recent_.front().second;
  }
  const Member& before = members_[number];
  Member now{before.path, {.since = before.identity.since}};
  Image image = now.open(options_);
  if (!std::ranges::equal(now.identity.files, before.identity.files, &os::Stamp::matches) ||
      image.dtype() != type_ || image.info().shape != shape_) {
    bad_file(before.path, "has changed since it was opened");
  }
  if (is_read_whole) return image;
  const std::lock_guard lock(mutex_);
  // Two threads must not both decode it.
  if (held() != recent_.end()) return held()->second;
  recent_.emplace_front(number, image);
  const std::size_t threads = tbb::this_task_arena::max_concurrency();
  if (recent_.size() > std::min(2 * threads, kMostHeld)) recent_.pop_back();
  return image;
}

Buffer Source::read(const Box& box) const {
  const auto read_part = [&](Box part) {
    std::size_t number = 0;
    for (const Axis axis : kAllAxes) {
      if (counts_[axis] > 1) number = number * counts_[axis] + std::exchange(part.start[axis], 0);
    }
    try {
      return read_box(member(number, part.shape == shape_), part);
    } catch (const FileError& error) {
      // The stack's own source names the step once more.
      std::string_view text = error.what();
      if (text.starts_with(kStep)) text.remove_prefix(kStep.size());
      throw FileError(std::string(text), error.code);
    }
  };
  const Grid parts(box, shape_);
  if (parts.count() == 1) return read_part(box);
  Buffer pixels = allocate_host(type_, box.shape);
  in_parallel(parts.count(), [&](std::int64_t k) {
    copy_samples(read_part(parts[k]), pixels.crop(relative(parts[k], box.start)));
  });
  return pixels;
}

}  // namespace voxmill::io::slices
