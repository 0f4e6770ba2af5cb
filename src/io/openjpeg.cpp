#include "io/openjpeg.hpp"

#include <algorithm>
#include <cstring>
#include <new>

namespace voxmill::io {
namespace {

template <class T>
void interleave(const opj_image_comp_t& component, std::int64_t channel, const Buffer& pixels) {
  const std::int64_t width = pixels.shape[kX];
  const std::int64_t step = pixels.strides[kX];
  const std::int64_t share = component.dx;
  for (std::int64_t y = 0; y < pixels.shape[kY]; ++y) {
    const OPJ_INT32* const from = component.data + y / component.dy * component.w;
    T* const to = pixels.data<T>({0, 0, y, 0, channel});
    for (std::int64_t x = 0; x < width; ++x) {
      to[x * step] = static_cast<T>(from[share == 1 ? x : x / share]);
    }
  }
}

}  // namespace

Jpeg2000::Jpeg2000(std::span<const std::byte> bytes, unsigned flags, int threads)
    : bytes_(bytes),
      stream_(opj_stream_create(1 << 16, OPJ_TRUE), opj_stream_destroy),
      codec_(opj_create_decompress(!bytes.empty() && bytes[0] == std::byte{0xff} ? OPJ_CODEC_J2K
                                                                                 : OPJ_CODEC_JP2),
             opj_destroy_codec) {
  if (!stream_ || !codec_) throw std::bad_alloc();
  opj_stream_set_user_data(stream_.get(), this, nullptr);
  opj_stream_set_user_data_length(stream_.get(), bytes.size());
  opj_stream_set_read_function(stream_.get(), [](void* to, OPJ_SIZE_T count, void* data) {
    auto& self = *static_cast<Jpeg2000*>(data);
    if (self.position_ >= self.bytes_.size()) return static_cast<OPJ_SIZE_T>(-1);
    count = std::min(count, self.bytes_.size() - self.position_);
    std::memcpy(to, &self.bytes_[self.position_], count);
    self.position_ += count;
    return count;
  });
  opj_stream_set_skip_function(stream_.get(), [](OPJ_OFF_T count, void* data) {
    static_cast<Jpeg2000*>(data)->position_ += count;
    return count;
  });
  opj_stream_set_seek_function(stream_.get(), [](OPJ_OFF_T offset, void* data) -> OPJ_BOOL {
    static_cast<Jpeg2000*>(data)->position_ = offset;
    return OPJ_TRUE;
  });

  opj_dparameters_t parameters;
  opj_set_default_decoder_parameters(&parameters);
  parameters.flags |= flags;
  if (opj_setup_decoder(codec_.get(), &parameters) == 0) return;
  if (threads > 1) opj_codec_set_threads(codec_.get(), threads);
  opj_image_t* header = nullptr;
  const bool is_sound = opj_read_header(stream_.get(), codec_.get(), &header) != 0;
  image_.reset(header);
  if (!is_sound) image_.reset();
}

bool Jpeg2000::decode() {
  return image_ && opj_decode(codec_.get(), stream_.get(), image_.get()) != 0 &&
         std::ranges::count(std::span(image_->comps, image_->numcomps), nullptr,
                            &opj_image_comp_t::data) == 0;
}

void Jpeg2000::copy_to(const Buffer& pixels) const {
  const int size = size_of(pixels.type);
  for (std::int64_t c = 0; c < pixels.shape[kC]; ++c) {
    (size == 1   ? interleave<std::uint8_t>
     : size == 2 ? interleave<std::uint16_t>
                 : interleave<std::uint32_t>)(image_->comps[c], c, pixels);
  }
}

}  // namespace voxmill::io
