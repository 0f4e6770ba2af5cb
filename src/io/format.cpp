#include "io/format.hpp"

#include <fmt/format.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <mutex>

#include "core/file.hpp"
#include "core/job.hpp"
#include "core/letters.hpp"
#include "io/options.hpp"
#include "io/origin.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill::io {
namespace {

std::vector<const Format*>& registered() {
  static std::vector<const Format*> all;
  return all;
}

bool is_named_as(const Format& format, const std::filesystem::path& path) {
  return std::ranges::any_of(format.extensions,
                             [&](auto extension) { return has_extension(path, extension); });
}

class NamedSink final : public graph::Sink {
 public:
  NamedSink(std::string_view step, std::shared_ptr<graph::Sink> sink)
      : step_(step), sink_(std::move(sink)) {}

  std::optional<Shape> chunk() const override { return sink_->chunk(); }
  bool is_sequential() const override { return sink_->is_sequential(); }
  void write(const Box& box, const Buffer& pixels) override {
    in_step(step_, [&] { sink_->write(box, pixels); });
  }
  void finish() override {
    in_step(step_, [&] { sink_->finish(); });
  }

 private:
  std::string_view step_;
  std::shared_ptr<graph::Sink> sink_;
};

class DecodedOnce final : public graph::Source {
 public:
  DecodedOnce(const ImageInfo& info, std::function<void(runtime::Store&)> decode)
      : type_(info.type), shape_(info.shape), decode_(std::move(decode)) {}

  Buffer read(const Box& box) const override { return decoded().read(box); }

 private:
  const runtime::Store& decoded() const {
    // The thread that is decoding may belong to another job, which is not cancelled with this one.
    std::unique_lock lock(mutex_, std::defer_lock);
    while (!lock.try_lock_for(Job::kPollPeriod)) stop_if_cancelled();
    if (!store_) {
      const Span span("decode", checked_bytes(type_, shape_));
      auto store = std::make_unique<runtime::Store>(type_, Box{{}, shape_});
      // A thread that waits for its helpers must not pick up a task that wants this lock.
      tbb::this_task_arena::isolate([&] { decode_(*store); });
      store_ = std::move(store);
      decode_ = nullptr;  // Closes the file.
    }
    return *store_;
  }

  PixelType type_;
  Shape shape_;
  mutable std::timed_mutex mutex_;
  mutable std::function<void(runtime::Store&)> decode_;
  mutable std::unique_ptr<runtime::Store> store_;
};

}  // namespace

Buffer FileSource::read(const Box& box) const {
  return in_step("read", [&] { return source_->read(box); });
}

bool FileSource::is_decoded_whole() const {
  return dynamic_cast<const DecodedOnce*>(source_.get()) != nullptr;
}

void require_samples(std::string_view step, const ImageInfo& info) {
  if (sample_count(info.shape) == 0) {
    throw ValueError(fmt::format("{}: the image is empty: its shape is {}", step,
                                 to_text(info.shape, info.axes)));
  }
}

Registered::Registered(Format format) : Format(std::move(format)) {
  std::vector<const Format*>& all = registered();
  all.insert(std::ranges::upper_bound(all, name, {}, &Format::name), this);
}

std::span<const Format* const> formats() { return registered(); }

const Format* find_format(const std::filesystem::path& path) {
  for (const Format* format : formats()) {
    if (is_named_as(*format, path)) return format;
  }
  for (const Format* format : formats()) {
    for (const std::filesystem::path& part : path) {
      if (format->is_folder && is_named_as(*format, part)) return format;
    }
  }
  return nullptr;
}

bool has_extension(const std::filesystem::path& path, std::string_view extension) {
  return lower_case(path.filename()).ends_with(extension);
}

void bad_file(const std::filesystem::path& path, std::string_view fault) {
  throw FileError(fmt::format("{} {}", os::in_quotes(path), fault));
}

std::shared_ptr<graph::Sink> create(std::string_view step, const Format& format,
                                    const ImageInfo& info, const std::filesystem::path& path,
                                    const WriteOptions& options) {
  require_samples(step, info);
  return std::make_shared<NamedSink>(
      step, in_step(step, [&] { return format.create(info, path, options); }));
}

Image from_file(ImageInfo info, std::shared_ptr<const graph::Source> source) {
  return graph::sourced(std::move(info), std::make_shared<FileSource>(std::move(source)));
}

Image decoded_once(ImageInfo info, std::function<void(runtime::Store&)> decode) {
  auto source = std::make_shared<DecodedOnce>(info, std::move(decode));
  return from_file(std::move(info), std::move(source));
}

}  // namespace voxmill::io
