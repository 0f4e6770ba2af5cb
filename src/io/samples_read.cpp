#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "io/arrays.hpp"
#include "io/format.hpp"
#include "io/samples.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill::io {
namespace {

static_assert(std::endian::native == std::endian::little, "the formats' fields assume this");

// A block of bzip2 takes more than 24 bytes, and gives fewer than 48 million.
constexpr std::int64_t kMostBzip2Expansion = 2'000'000;

void check_size(const ImageInfo& info, Packing packing, const SampleFile& part, std::size_t parts) {
  const double needed = claimed_bytes(info.type, info.shape) / static_cast<double>(parts) +
                        static_cast<double>(part.skip);
  const std::int64_t expansion = packing == Packing::none    ? 1
                                 : packing == Packing::bzip2 ? kMostBzip2Expansion
                                                             : kMostExpansion;
  const std::int64_t held = std::max<std::int64_t>(part.file->size() - part.start, 0);
  if (needed <= std::min(static_cast<double>(held) * static_cast<double>(expansion), 0x1p52))
    return;
  bad_file(part.file->path(),
           fmt::format("is truncated or damaged: {} {} pixels need {:.0f} bytes{}, but it has {}{}",
                       to_text(info.shape, info.axes), name_of(info.type), needed,
                       parts > 1 ? " in each file" : "", held,
                       expansion > 1 ? ", which cannot inflate to as many" : ""));
}

/// The samples of several files, seen in the files' order of axes.
class Shares {
 public:
  Shares(const ImageInfo& stored, const SampleLayout& layout, std::vector<SampleFile> files)
      : type_(stored.type),
        layout_(layout),
        files_(std::move(files)),
        boxes_({{}, stored.shape},
               leading_part(stored.shape, sample_count(stored.shape) / std::ssize(files_))) {
    if (sample_count(shape()) * count() != sample_count(stored.shape) ||
        boxes_.count() != count()) {
      bad_file(files_.front().file->path(),
               fmt::format("is one of {} files, which cannot hold equal slabs of {} samples",
                           count(), sample_count(stored.shape)));
    }
  }

  std::int64_t count() const { return std::ssize(files_); }
  Shape shape() const { return boxes_[0].shape; }
  Box box(std::int64_t k) const { return boxes_[k]; }
  PixelType type() const { return type_; }

  /// The share that holds the sample at `position`.
  std::int64_t find(const Index& position) const {
    const Index strides = dense_strides(boxes_.box().shape);
    std::int64_t samples = 0;
    for (const Axis axis : kAllAxes) samples += position[axis] * strides[axis];
    return samples / sample_count(shape());
  }

  /// `part` lies within share `k`, whose file is plain.
  Buffer read(std::int64_t k, const Box& part) const {
    const SampleFile& from = files_[k];
    Buffer pixels;
    from.file->read_many([&](const ReadBytes& read) {
      pixels = read_raw(type_, shape(), relative(part, box(k).start),
                        [&](std::int64_t offset, std::span<std::byte> bytes) {
                          read(from.start + from.skip + offset, bytes);
                          decode_samples(bytes, type_, layout_.coding());
                        });
    });
    return pixels;
  }

  void decode(std::int64_t k, runtime::Store& store) const {
    const SampleFile& from = files_[k];
    StoreFiller output(store, type_, shape(),
                       {.is_swapped = layout_.coding().is_swapped,
                        .flips_top_bit = layout_.flips_top_bit,
                        .start = box(k).start});
    const std::int64_t wanted = output.left();
    const auto stream = open_stream(*from.file, layout_.packing, from.start);
    stream->skip(from.skip);
    stream->read_rest(output);
    if (output.left() == 0) return;
    bad_file(from.file->path(),
             fmt::format("is truncated: it holds {} of the {} bytes of its pixels",
                         wanted - output.left(), wanted));
  }

 private:
  PixelType type_;
  SampleLayout layout_;
  std::vector<SampleFile> files_;
  Grid boxes_;
};

class PlainSource final : public graph::Source {
 public:
  explicit PlainSource(Shares shares) : shares_(std::move(shares)) {}

  Buffer read(const Box& box) const override {
    if (sample_count(box.shape) == 0) return allocate_host(shares_.type(), box.shape);
    Index corner{};
    for (const Axis axis : kAllAxes) corner[axis] = box.end(axis) - 1;
    const std::int64_t first = shares_.find(box.start);
    const std::int64_t last = shares_.find(corner);
    if (first == last) return shares_.read(first, box);
    Buffer pixels = allocate_host(shares_.type(), box.shape);
    in_parallel(last - first + 1, [&](std::int64_t i) {
      const Box part = overlap(box, shares_.box(first + i));
      if (sample_count(part.shape) == 0) return;
      copy_samples(shares_.read(first + i, part), pixels.crop(relative(part, box.start)));
    });
    return pixels;
  }

 private:
  Shares shares_;
};

/// Packed files that are small enough to be decoded again whenever they are needed.
class SlabSource final : public graph::Source {
 public:
  static constexpr std::int64_t kMostBytes = 16 << 20;

  explicit SlabSource(Shares shares) : shares_(std::move(shares)) {}

  std::optional<Shape> chunk() const override { return shares_.shape(); }
  Buffer read(const Box& box) const override {
    runtime::Store store(shares_.type(), box);
    shares_.decode(shares_.find(box.start), store);
    return store.read(box);
  }

 private:
  Shares shares_;
};

Image stored_image(const ImageInfo& stored, Packing packing, Shares shares) {
  if (packing == Packing::none) {
    return from_file(stored, std::make_shared<PlainSource>(std::move(shares)));
  }
  if (shares.count() > 1 && checked_bytes(stored.type, shares.shape()) <= SlabSource::kMostBytes) {
    return from_file(stored, std::make_shared<SlabSource>(std::move(shares)));
  }
  return decoded_once(stored, [all = std::move(shares)](runtime::Store& store) {
    for (std::int64_t k = 0; k < all.count(); ++k) all.decode(k, store);
  });
}

}  // namespace

void check_byte_order(const ReadOptions& options, ByteOrder stated,
                      const std::filesystem::path& path) {
  const ByteOrder given = options.byte_order.value_or(stated);
  if (given == stated) return;
  throw ValueError(fmt::format("read: byte_order is {}, but {} says {}", name_of(given),
                               os::in_quotes(path), name_of(stated)));
}

ImageInfo in_order(const ImageInfo& info, const Order& order) {
  if (is_natural(info.shape, order)) return info;
  ImageInfo stored = info;
  stored.shape = in_order(info.shape, order);
  stored.axes = {kT, kZ, kY, kX, kC};
  stored.header = nullptr;  // Its tracks follow the image's axes, and the view must not move them.
  return stored;
}

Image viewed_in_order(const ImageInfo& info, const Order& order, const Image& stored) {
  if (is_natural(info.shape, order)) return stored;
  return graph::viewed(info, stored, {.from = inverse(order)});
}

Image read_samples(const ImageInfo& info, const SampleLayout& layout,
                   std::vector<SampleFile> files) {
  if (info.type == PixelType::boolean) {
    // A file's bool may be any byte, where ours is 0 or 1.
    ImageInfo bytes = info;
    bytes.type = PixelType::uint8;
    return graph::map(info, {read_samples(bytes, layout, std::move(files))},
                      expr::convert(expr::input(0, bytes.type), info.type));
  }
  for (const SampleFile& part : files) check_size(info, layout.packing, part, files.size());
  const ImageInfo stored = in_order(info, layout.order);
  return viewed_in_order(
      info, layout.order,
      stored_image(stored, layout.packing, Shares(stored, layout, std::move(files))));
}

}  // namespace voxmill::io
