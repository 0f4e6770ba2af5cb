// What PNG and JPEG share: a file holds one slice, and bands of its rows are coded on all cores.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "core/file.hpp"
#include "voxmill/graph/image.hpp"
#include "voxmill/graph/io.hpp"

namespace voxmill::io {

/// The same samples as one slice along y and x. Any slice of a volume is that in memory already.
ImageInfo as_picture(ImageInfo info);

/// Whether the image is one slice of one time point, with sides of at most `longest`.
bool is_picture(const ImageInfo& info, std::int64_t longest);

/// Refuses a file that is too short for its rows, however well they were packed.
void check_expansion(const os::InputFile& file, const Shape& shape, std::int64_t row_bytes);

/// The file's bytes depend neither on the number of threads nor on the memory budget.
class BandSink : public graph::Sink {
 public:
  bool is_sequential() const final { return true; }
  void write(const Box& box, const Buffer& pixels) final;
  void finish() final { file_.commit(); }

 protected:
  struct Band {
    std::int64_t top;
    std::int64_t rows;
    bool is_last;
    std::span<const std::byte> samples;
    /// The row before the first; zeros at the top of the picture.
    std::span<const std::byte> above;
  };
  struct Code {
    Buffer bytes;
    std::uint32_t checksum = 0;
  };

  /// All bands but the last have a multiple of `row_unit` rows.
  BandSink(const ImageInfo& picture, const std::filesystem::path& path, std::int64_t row_unit);

  /// Called on any thread.
  virtual Code encode(const Band& band) const = 0;
  /// Called for one band after another.
  virtual void append(const Band& band, const Code& code) = 0;

  os::OutputFile& file() { return file_; }
  const os::OutputFile& file() const { return file_; }
  std::int64_t row_bytes() const { return std::ssize(above_); }

 private:
  void take(std::span<const std::byte> bytes);
  void code_rows(std::span<const std::byte> bytes);

  os::OutputFile file_;
  std::vector<std::byte> above_;
  std::int64_t rows_;
  std::int64_t band_rows_;
  std::int64_t rows_done_ = 0;
  std::int64_t in_flight_ = 0;
  /// Gathers short runs until there is work for every core.
  Buffer waiting_;
  std::int64_t waiting_bytes_ = 0;
};

}  // namespace voxmill::io
