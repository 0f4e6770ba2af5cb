// For formats whose samples follow one another without gaps: in any order of axes and bytes, plain
// or as one compressed stream, in one file or several.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/file.hpp"
#include "io/order.hpp"
#include "io/stream.hpp"
#include "voxmill/graph/io.hpp"
#include "voxmill/io/files.hpp"

namespace voxmill::io {

struct SampleLayout {
  Order order = kAllAxes;
  ByteOrder byte_order = ByteOrder::little;
  Packing packing = Packing::none;
  /// Whether integers are stored with the other signedness, offset by half their range.
  bool flips_top_bit = false;

  Coding coding() const { return {byte_order == ByteOrder::big, flips_top_bit}; }
};

struct SampleFile {
  std::shared_ptr<const os::InputFile> file;
  /// Where in the file the stream begins.
  std::int64_t start = 0;
  /// Bytes of the unpacked stream before the first sample.
  std::int64_t skip = 0;
};

/// The image of `info`, whose lengths are at least 1 but may be absurd: a file that is too short
/// for them is refused here. Each of several files holds an equal share of the samples, made of
/// whole steps along one of the file's axes.
///
/// Plain files are read by region; one packed file is decoded once, when it is first needed.
Image read_samples(const ImageInfo& info, const SampleLayout& layout,
                   std::vector<SampleFile> files);

/// For a file that states its byte order: refuses the option of `read` if it says otherwise.
void check_byte_order(const ReadOptions& options, ByteOrder stated,
                      const std::filesystem::path& path);

/// `info` with its axes renamed, so that the file's order is tzyxc.
ImageInfo in_order(const ImageInfo& info, const Order& order);

/// The image of `info`, from that of `in_order(info, order)`.
Image viewed_in_order(const ImageInfo& info, const Order& order, const Image& stored);

/// What a file holds besides its samples.
struct Wrapping {
  /// Bytes before the stream, given the stream's size in the file. It is called with 0 before the
  /// work and again after it, and must give the same length unless there is a `header_path`.
  std::function<std::string(std::int64_t stream_bytes)> header;
  /// A file of its own for `header`, which takes its name just after the samples' file does.
  std::optional<std::filesystem::path> header_path;
  /// Within the stream, before and after the samples.
  std::string lead;
  std::string tail;
};

/// Writes one file. Plain samples may come in any order; gzip and zlib are packed on all cores, and
/// bzip2 is only read. A bool is a byte of 0 or 1.
std::shared_ptr<graph::Sink> write_samples(const ImageInfo& info, const SampleLayout& layout,
                                           const std::filesystem::path& path, Wrapping wrapping);

}  // namespace voxmill::io
