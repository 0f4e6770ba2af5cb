// One core inflates a band of rows while another undoes the filters of the band before.
#include <fmt/format.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <cstring>

#include "io/format.hpp"
#include "io/pipeline.hpp"
#include "io/png.hpp"
#include "io/png_filters.hpp"
#include "io/sequence.hpp"

namespace voxmill::io::png {
namespace {

using Byte = std::uint8_t;

constexpr std::int64_t kBandBytes = 1 << 17;
constexpr std::int64_t kBandsInFlight = 4;

[[noreturn]] void invalid(const os::InputFile& file, std::string_view fault) {
  bad_file(file.path(), fmt::format("is not a valid PNG file: {}", fault));
}

/// The data of the IDAT chunks, inflated.
class Data {
 public:
  Data(const os::InputFile& file, std::int64_t offset) : file_(file), loaded_(offset) {
    isal_inflate_init(state_.get());
    state_->crc_flag = ISAL_ZLIB;
    begin_chunk();
  }

  /// Fills `bytes` unless the stream ends first.
  bool read(std::span<Byte> bytes) {
    state_->next_out = bytes.data();
    for (std::size_t left = bytes.size(); left > 0;) {
      if (state_->block_state == ISAL_BLOCK_FINISH) return false;
      const auto room = static_cast<std::uint32_t>(std::min<std::size_t>(left, 1 << 30));
      const std::uint32_t given = state_->avail_in;
      state_->avail_out = room;
      if (const int status = isal_inflate(state_.get()); status < 0 || status == ISAL_NEED_DICT) {
        invalid(file_, "its compressed data is damaged");
      }
      left -= room - state_->avail_out;
      if (state_->avail_out == 0 || state_->block_state == ISAL_BLOCK_FINISH) continue;
      if (state_->avail_in == 0) {
        if (!feed()) return false;
      } else if (state_->avail_in == given && state_->avail_out == room) {
        invalid(file_, "its compressed data is damaged");
      }
    }
    return true;
  }

  /// Reaches the checksums and the end of the file.
  void finish() {
    std::array<Byte, 1> more{};
    read(more);
    while (name_ != "IEND") next_chunk();
  }

 private:
  /// Up to `count` bytes, and at least one.
  std::span<Byte> take(std::int64_t count) {
    if (input_.empty()) {
      stop_if_cancelled();
      const std::int64_t size = std::min(buffer_.bytes(), file_.size() - loaded_);
      if (size <= 0) bad_file(file_.path(), "is truncated");
      file_.read(loaded_, bytes_of(buffer_).first(size));
      loaded_ += size;
      input_ = {buffer_.data<Byte>(), static_cast<std::size_t>(size)};
    }
    const auto part = input_.first(std::min(count, std::ssize(input_)));
    input_ = input_.subspan(part.size());
    return part;
  }

  std::uint32_t take_number() {
    std::uint32_t number = 0;
    for (int k = 0; k < 4; ++k) number = number << 8 | take(1)[0];
    return number;
  }

  std::span<Byte> take_body() {
    const auto part = take(left_);
    left_ -= std::ssize(part);
    checksum_ = crc32_gzip_refl(checksum_, part.data(), part.size());
    return part;
  }

  void begin_chunk() {
    left_ = take_number();
    for (char& letter : name_) letter = static_cast<char>(take(1)[0]);
    checksum_ = crc32_gzip_refl(0, reinterpret_cast<const Byte*>(name_.data()), name_.size());
    if (name_ == "IEND") take_number();
  }

  void next_chunk() {
    while (left_ > 0) take_body();
    if (take_number() != checksum_ && name_ == "IDAT") invalid(file_, "a checksum is wrong");
    begin_chunk();
  }

  bool feed() {
    while (left_ == 0 && name_ == "IDAT") next_chunk();
    if (name_ != "IDAT") return false;
    const auto part = take_body();
    state_->next_in = part.data();
    state_->avail_in = part.size();
    return true;
  }

  const os::InputFile& file_;
  std::int64_t loaded_;
  Buffer buffer_ = allocate_bytes(kBandBytes);
  std::span<Byte> input_;
  std::string name_ = "    ";
  std::int64_t left_ = 0;
  std::uint32_t checksum_ = 0;
  std::unique_ptr<inflate_state> state_ = std::make_unique<inflate_state>();
};

template <std::size_t channels>
void look_up(const Rows& rows, const Byte* numbers, std::int64_t count, std::byte* to) {
  const int depth = rows.depth;
  const auto* const colours = rows.colours.data();
  for (std::int64_t bit = 0; bit < count * depth; bit += depth, to += channels) {
    const int number = numbers[bit >> 3] >> (8 - depth - (bit & 7)) & ((1 << depth) - 1);
    std::memcpy(to, colours[number].data(), channels);
  }
}

}  // namespace

void decode_rows(const os::InputFile& file, const Rows& rows, const ImageInfo& info,
                 runtime::Store& store) {
  const Shape& shape = info.shape;
  const int pixel = rows.colours.empty() ? static_cast<int>(shape[kC]) * size_of(info.type) : 1;
  const std::int64_t stride = 1 + rows.bytes;
  const std::int64_t band_rows = std::min(divide_up(kBandBytes, stride), shape[kY]);
  const auto rows_in = [&](std::int64_t i) {
    return std::min(band_rows, shape[kY] - i * band_rows);
  };
  Data data(file, rows.offset);
  std::array<Buffer, kBandsInFlight> bands;
  std::vector<Byte> last_row(rows.bytes + kSlack);
  StoreFiller output(store, info.type, shape, {.least_window = shape[kX] * shape[kC]});

  const auto inflate = [&](std::int64_t i) {
    if (rows_in(i) <= 0) return false;
    Buffer& band = bands[i % kBandsInFlight];
    if (!band.memory) band = allocate_bytes(band_rows * stride + kSlack);
    if (!data.read({band.data<Byte>(), static_cast<std::size_t>(rows_in(i) * stride)})) {
      invalid(file, "it has too few rows");
    }
    return true;
  };
  const auto restore = [&](std::int64_t i) {
    const Byte* above = last_row.data();
    Byte* row = bands[i % kBandsInFlight].data<Byte>() + 1;
    for (std::int64_t y = 0; y < rows_in(i); ++y, above = row, row += stride) {
      if (row[-1] > static_cast<Byte>(Filter::paeth)) invalid(file, "a row's filter is unknown");
      const std::span own(row, rows.bytes);
      unfilter(static_cast<Filter>(row[-1]), pixel, own, above);
      const auto room = output.room().first(shape[kX] * shape[kC] * size_of(info.type));
      if (rows.colours.empty()) {
        // To swap bytes is its own inverse.
        encode_samples(std::as_bytes(own), room, info.type, {.is_swapped = true});
      } else {
        constexpr std::array kByChannels{look_up<1>, look_up<2>, look_up<3>, look_up<4>};
        kByChannels[shape[kC] - 1](rows, row, shape[kX], room.data());
      }
      output.advance(std::ssize(room));
    }
    std::copy_n(above, rows.bytes, last_row.begin());
  };
  run_pipeline(
      kBandsInFlight, inflate, [](std::int64_t i) { return i; }, restore);
  data.finish();
}

}  // namespace voxmill::io::png
