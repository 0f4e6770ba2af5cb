#include "io/nifti_sink.hpp"

#include <utility>
#include <vector>

#include "io/format.hpp"
#include "io/gzip.hpp"
#include "io/nifti_header.hpp"
#include "io/options.hpp"
#include "io/sequence.hpp"

namespace voxmill::io {
namespace {

namespace fs = std::filesystem;

class PlainSink final : public graph::Sink {
 public:
  PlainSink(const ImageInfo& info, const fs::path& path)
      : file_(path),
        header_(make_nifti_header(info)),
        order_(nifti_order(info.shape, is_nifti_colour(info))),
        shape_(in_order(info.shape, order_)) {
    file_.append(header_);
  }

  void write(const Box& box, const Buffer& pixels) override {
    write_raw(
        shape_, in_order(box, order_), in_order(pixels, order_),
        [&](std::int64_t offset, auto bytes) { file_.write(std::ssize(header_) + offset, bytes); });
  }
  void finish() override { file_.commit(); }

 private:
  os::OutputFile file_;
  std::vector<std::byte> header_;
  Order order_;
  Shape shape_;
};

class PackedSink final : public graph::Sink {
 public:
  PackedSink(const ImageInfo& info, const fs::path& path)
      : file_(path),
        gzip_(file_),
        header_(make_nifti_header(info)),
        order_(nifti_order(info.shape, is_nifti_colour(info))),
        samples_left_(sample_count(info.shape)),
        first_{{}, in_order(info.shape, order_)} {
    if (order_ == kAllAxes) return;
    later_ = first_;
    first_.shape[0] = later_.start[0] = 1;
    --later_.shape[0];
    store_ = std::make_unique<runtime::Store>(info.type, later_);
  }

  bool is_sequential() const override { return true; }

  void write(const Box& box, const Buffer& pixels) override {
    gzip_.append(std::exchange(header_, {}));
    const Box stored = in_order(box, order_);
    const auto within = [&](const Box& part) {
      return in_order(pixels, order_).crop(relative(part, stored.start));
    };
    if (const Box now = overlap(stored, first_); sample_count(now.shape) > 0) append(within(now));
    if (const Box rest = overlap(stored, later_); sample_count(rest.shape) > 0) {
      store_->write(rest, within(rest));
    }
    samples_left_ -= sample_count(box.shape);
    if (samples_left_ > 0) return;
    if (store_) append_later(pixels.type);
    gzip_.finish();
  }

  void finish() override { file_.commit(); }

 private:
  void append(const Buffer& pixels) {
    each_run(pixels, [&](auto bytes) { gzip_.append(bytes); });
  }

  void append_later(PixelType type) {
    const Grid parts(later_, leading_part(later_.shape, window_samples(type)));
    for (std::int64_t k = 0; k < parts.count(); ++k) append(store_->read(parts[k]));
    store_.reset();
  }

  os::OutputFile file_;
  GzipWriter gzip_;
  std::vector<std::byte> header_;
  Order order_;
  std::int64_t samples_left_;
  /// In the file's order: what is packed as it comes, and the components that wait in the store.
  Box first_;
  Box later_;
  std::unique_ptr<runtime::Store> store_;
};

}  // namespace

std::shared_ptr<graph::Sink> nifti_sink(const ImageInfo& info, const fs::path& path,
                                        const WriteOptions& options) {
  const bool is_packed = has_extension(path, ".gz");
  choose_compression(options, path, {is_packed ? Compression::deflate : Compression::none});
  if (is_packed) return std::make_shared<PackedSink>(info, path);
  return std::make_shared<PlainSink>(info, path);
}

}  // namespace voxmill::io
