#include <algorithm>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "io/format.hpp"
#include "io/gzip.hpp"
#include "io/samples.hpp"

namespace voxmill::io {
namespace {

namespace fs = std::filesystem;
using Bytes = std::span<const std::byte>;

Bytes as_bytes(const std::string& text) { return std::as_bytes(std::span(text)); }

Pitch pitch_of(const ImageInfo& info, const Order& order) {
  std::vector<std::int64_t> steps{size_of(info.type)};
  for (int i = kAxisCount - 1; i >= 0; --i) {
    const std::int64_t length = info.shape[order[i]];
    if (length == 1) continue;
    if (order[i] == kC && steps.size() == 1) {
      steps.back() *= length;  // Channels that lie together are one pixel.
    } else {
      steps.push_back(steps.back() * length);
    }
  }
  steps.resize(3, 1);
  return {steps[0], steps[1], steps[2]};
}

/// The files, and all that does not depend on the packing.
class SampleSink : public graph::Sink {
 public:
  SampleSink(const ImageInfo& info, const SampleLayout& layout, const fs::path& path,
             Wrapping wrapping)
      : type_(info.type),
        order_(is_natural(info.shape, layout.order) ? kAllAxes : layout.order),
        shape_(in_order(info.shape, order_)),
        wrapping_(std::move(wrapping)),
        file_(path),
        coding_(layout.coding()) {
    if (wrapping_.header_path) {
      header_file_.emplace(*wrapping_.header_path);
    } else if (wrapping_.header) {
      file_.append(as_bytes(wrapping_.header(0)));
    }
    start_ = file_.appended();
  }

 protected:
  /// Calls `use` with the samples as the file has them, and with how many bytes came before.
  void encode(Bytes samples, const WriteBytes& use) const {
    if (!coding_.changes(type_)) return use(0, samples);
    const int size = size_of(type_);
    const std::int64_t step = std::min(window_samples(type_) * size, std::ssize(samples));
    const Buffer scratch = allocate_bytes(step);
    for (std::int64_t done = 0; done < std::ssize(samples); done += step) {
      const auto part = bytes_of(scratch).first(std::min(step, std::ssize(samples) - done));
      encode_samples(samples.subspan(done, part.size()), part, type_, coding_);
      use(done, part);
    }
  }

  /// Before any packing.
  std::int64_t stream_bytes() const {
    return std::ssize(wrapping_.lead) + checked_bytes(type_, shape_) + std::ssize(wrapping_.tail);
  }

  void commit(std::int64_t stored_bytes) {
    if (wrapping_.header) {
      const std::string header = wrapping_.header(stored_bytes);
      if (!header_file_ && std::ssize(header) != start_) {
        throw std::logic_error("write: a header changed its length");
      }
      (header_file_ ? *header_file_ : file_).write(0, as_bytes(header));
    }
    // Whatever can fail does so before either file is replaced.
    if (header_file_) header_file_->seal();
    file_.commit();
    if (header_file_) header_file_->commit();
  }

  PixelType type_;
  Order order_;
  /// In the file's order.
  Shape shape_;
  Wrapping wrapping_;
  os::OutputFile file_;
  /// Where the stream begins.
  std::int64_t start_ = 0;

 private:
  Coding coding_;
  std::optional<os::OutputFile> header_file_;
};

class PlainSink final : public SampleSink {
 public:
  using SampleSink::SampleSink;

  void write(const Box& box, const Buffer& pixels) override {
    std::call_once(reserved_, [&] { file_.reserve(start_ + stream_bytes()); });
    const std::int64_t first = start_ + std::ssize(wrapping_.lead);
    write_raw(shape_, in_order(box, order_), in_order(pixels, order_),
              [&](std::int64_t offset, Bytes samples) {
                encode(samples, [&](std::int64_t done, Bytes bytes) {
                  file_.write(first + offset + done, bytes);
                });
              });
  }

  void finish() override {
    file_.write(start_, as_bytes(wrapping_.lead));
    file_.write(start_ + stream_bytes() - std::ssize(wrapping_.tail), as_bytes(wrapping_.tail));
    commit(stream_bytes());
  }

 private:
  std::once_flag reserved_;
};

class PackedSink final : public SampleSink {
 public:
  PackedSink(const ImageInfo& info, const SampleLayout& layout, const fs::path& path,
             Wrapping wrapping)
      : SampleSink(info, layout, path, std::move(wrapping)),
        packer_(file_, layout.packing == Packing::zlib ? Framing::zlib : Framing::gzip,
                pitch_of(info, order_), stream_bytes()),
        samples_left_(sample_count(shape_)),
        first_{{}, shape_} {
    if (order_ == kAllAxes) return;
    Shape one_step = info.shape;
    one_step[order_[0]] = 1;
    later_ = first_;
    first_.shape[0] = later_.start[0] = is_natural(one_step, order_) ? 1 : 0;
    later_.shape[0] -= later_.start[0];
  }

  bool is_sequential() const override { return true; }

  void write(const Box& box, const Buffer& pixels) override {
    packer_.append(as_bytes(std::exchange(wrapping_.lead, {})));
    const Box stored = in_order(box, order_);
    const auto within = [&](const Box& part) {
      return in_order(pixels, order_).crop(relative(part, stored.start));
    };
    if (stored.shape == shape_) {
      append(within(stored));
    } else {
      if (const Box now = overlap(stored, first_); sample_count(now.shape) > 0) append(within(now));
      if (const Box rest = overlap(stored, later_); sample_count(rest.shape) > 0) {
        if (!store_) store_.emplace(type_, later_);
        store_->write(rest, within(rest));
      }
    }
    samples_left_ -= sample_count(box.shape);
    if (samples_left_ > 0) return;
    if (store_) append_later();
    packer_.append(as_bytes(wrapping_.tail));
    packer_.finish();
  }

  void finish() override { commit(file_.appended() - start_); }

 private:
  void append(const Buffer& pixels) {
    each_run(pixels, [&](Bytes samples) {
      encode(samples, [&](std::int64_t /*done*/, Bytes bytes) { packer_.append(bytes); });
    });
  }

  void append_later() {
    const Grid parts(later_, leading_part(later_.shape, window_samples(type_)));
    for (std::int64_t k = 0; k < parts.count(); ++k) append(store_->read(parts[k]));
    store_.reset();
  }

  DeflateWriter packer_;
  std::int64_t samples_left_;
  /// In the file's order: what is packed as it comes, and what comes too early and has to wait.
  Box first_;
  Box later_;
  std::optional<runtime::Store> store_;
};

}  // namespace

std::shared_ptr<graph::Sink> write_samples(const ImageInfo& info, const SampleLayout& layout,
                                           const fs::path& path, Wrapping wrapping) {
  if (layout.packing == Packing::bzip2) throw std::logic_error("write: bzip2 is only read");
  if (layout.packing == Packing::none) {
    return std::make_shared<PlainSink>(info, layout, path, std::move(wrapping));
  }
  return std::make_shared<PackedSink>(info, layout, path, std::move(wrapping));
}

}  // namespace voxmill::io
