#include "io/narrow_labels.hpp"

#include <atomic>
#include <utility>

#include "io/sequence.hpp"
#include "voxmill/filters/arithmetic.hpp"
#include "voxmill/graph/build.hpp"
#include "voxmill/runtime/compute.hpp"

namespace voxmill::io {
namespace {

ImageInfo narrowed(ImageInfo info) {
  info.type = PixelType::uint16;
  return info;
}

bool takes(const Format& format, const ImageInfo& info) {
  return format.holds.samples == nullptr || format.holds.samples(info);
}

bool fits_uint16(const Buffer& pixels) {
  std::uint64_t bits = 0;
  each_run(pixels, [&](auto bytes) {
    with_sample(pixels.type, [&]<class T>(T /*zero*/) {
      if constexpr (std::is_integral_v<T>) {
        T any = 0;
        const std::span values(reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T));
        for (const T value : values) any |= value;
        bits |= static_cast<std::uint64_t>(any);
      }
    });
  });
  return bits <= UINT16_MAX;
}

class LabelSink final : public graph::Sink {
 public:
  LabelSink(const Format& format, ImageInfo info, std::filesystem::path path, WriteOptions options)
      : format_(format),
        info_(std::move(info)),
        path_(std::move(path)),
        options_(std::move(options)),
        file_(create("write", format_, narrowed(info_), path_, options_)),
        store_(std::make_shared<runtime::Store>(info_.type, Box{{}, info_.shape})) {}

  void write(const Box& box, const Buffer& pixels) override {
    if (fits_ && !fits_uint16(pixels)) {
      if (!takes(format_, info_))
        refuse_to_hold(info_, path_, "labels outside 0 to 65535", "use relabel");
      fits_ = false;
    }
    store_->write(box, pixels);
  }

  void finish() override {
    const Image labels = graph::sourced(info_, std::move(store_));
    if (!fits_) {
      file_.reset();
      file_ = create("write", format_, info_, path_, options_);
    }
    compute_into(std::array{Output{fits_ ? astype(labels, PixelType::uint16) : labels, file_}});
  }

 private:
  const Format& format_;
  ImageInfo info_;
  std::filesystem::path path_;
  WriteOptions options_;
  std::shared_ptr<graph::Sink> file_;
  std::shared_ptr<runtime::Store> store_;
  std::atomic<bool> fits_ = true;
};

}  // namespace

std::shared_ptr<graph::Sink> create_narrowest(const Format& format, const ImageInfo& info,
                                              const std::filesystem::path& path,
                                              const WriteOptions& options) {
  if (format.holds.narrow_labels && info.labels && !is_float(info.type) &&
      (size_of(info.type) > 2 || !takes(format, info)) && takes(format, narrowed(info))) {
    return std::make_shared<LabelSink>(format, info, path, options);
  }
  return create("write", format, info, path, options);
}

}  // namespace voxmill::io
