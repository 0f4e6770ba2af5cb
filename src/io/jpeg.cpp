#include "io/jpeg.hpp"

#include <fmt/format.h>
#include <jerror.h>

#include <algorithm>
#include <vector>

#include "core/job.hpp"
#include "io/format.hpp"
#include "io/geometry_text.hpp"
#include "io/jpeg_damage.hpp"
#include "io/picture.hpp"
#include "io/sequence.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill::io::jpeg {
namespace {

using namespace std::string_view_literals;

// Encoders write about ten, and each is a pass over the whole picture.
constexpr int kMostScans = 100;
constexpr int kExifMarker = JPEG_APP0 + 1;

/// From 1 to 8, as the first directory of this TIFF structure gives it.
int orientation_in(std::string_view tiff) {
  constexpr std::size_t kOrientationTag = 274;
  const auto number = [&](std::size_t offset, std::size_t bytes) {
    std::size_t value = 0;
    for (std::size_t k = 0; k < bytes && offset + bytes <= tiff.size(); ++k) {
      const std::size_t place = tiff[0] == 'M' ? k : bytes - 1 - k;
      value = value << 8 | static_cast<std::uint8_t>(tiff[offset + place]);
    }
    return value;
  };
  const std::size_t directory = number(4, 4);
  for (std::size_t k = 0; k < number(directory, 2); ++k) {
    const std::size_t entry = directory + 2 + 12 * k;
    if (number(entry, 2) != kOrientationTag) continue;
    const std::size_t value = number(entry + 8, number(entry + 2, 2) == 4 ? 4 : 2);
    return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
  }
  return 1;
}

Image upright(const Image& stored, int orientation) {
  if (orientation == 1) return stored;
  ImageInfo info = stored.info();
  graph::View view;
  if (orientation > 4) {
    std::swap(view.from[kY], view.from[kX]);
    std::swap(info.shape[kY], info.shape[kX]);
    for (auto& row : info.geometry.affine) {
      if (info.geometry.calibrated()) std::swap(row[0], row[1]);
    }
  }
  const int flips = (orientation - 1) % 4;
  for (const Axis axis : {kY, kX}) {
    if (axis == kY ? flips < 2 : flips == 0 || flips == 3) continue;
    view.start[axis] = info.shape[axis] - 1;
    view.step[axis] = -1;
    for (auto& row : info.geometry.affine) {
      if (!info.geometry.calibrated()) break;
      row[3] += row[column_of(axis)] * static_cast<double>(view.start[axis]);
      row[column_of(axis)] *= -1;
    }
  }
  return graph::viewed(std::move(info), stored, view);
}

struct State {
  explicit State(const std::filesystem::path& path) : faults(path, "is not a valid JPEG file") {
    jpeg.err = &faults;
    jpeg_create_decompress(&jpeg);
  }
  ~State() { jpeg_destroy_decompress(&jpeg); }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  Faults faults;
  jpeg_decompress_struct jpeg{};
};

class Reader : State, jpeg_source_mgr {
 public:
  explicit Reader(const os::InputFile& file) : State(file.path()), jpeg_source_mgr{}, file_(file) {
    init_source = term_source = [](j_decompress_ptr /*jpeg*/) {};
    fill_input_buffer = fill;
    skip_input_data = skip;
    resync_to_restart = jpeg_resync_to_restart;
    jpeg.src = this;
    jpeg_save_markers(&jpeg, kExifMarker, 0xffff);
    jpeg_save_markers(&jpeg, kNoteMarker, 0xffff);
    jpeg_read_header(&jpeg, TRUE);

    const int channels = is_ink() ? 3 : jpeg.num_components;
    info_.shape = {1, 1, jpeg.image_height, jpeg.image_width, channels};
    info_.axes = channels > 1 ? Axes{kY, kX, kC} : Axes{kY, kX};
    info_.name = file.path().string();
    // Huffman codes take at least a bit for 64 pixels.
    check_expansion(file, info_.shape, info_.shape[kX]);
    for (const auto* marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
      read_marker({reinterpret_cast<const char*>(marker->data), marker->data_length});
    }
  }

  const ImageInfo& info() const { return info_; }
  int orientation() const { return orientation_.value_or(1); }

  void decode(runtime::Store& store) {
    progress_.progress_monitor = watch;
    jpeg.progress = &progress_;
    jpeg_start_decompress(&jpeg);
    const std::int64_t row = info_.shape[kX] * info_.shape[kC];
    StoreFiller output(store, info_.type, info_.shape, {.least_window = row});
    std::vector<JSAMPLE> inks(is_ink() ? 4 * info_.shape[kX] : 0);
    while (output.left() > 0) {
      auto* const colours = reinterpret_cast<JSAMPLE*>(output.room().data());
      JSAMPLE* to = is_ink() ? inks.data() : colours;
      jpeg_read_scanlines(&jpeg, &to, 1);
      if (is_ink()) to_rgb(inks, colours);
      output.advance(row);
    }
    jpeg_finish_decompress(&jpeg);
  }

 private:
  bool is_ink() const { return jpeg.out_color_space == JCS_CMYK; }

  /// Files hold the light that each ink lets through, as Adobe's programs began it.
  static void to_rgb(const std::vector<JSAMPLE>& inks, JSAMPLE* to) {
    for (std::size_t k = 0; k < inks.size(); k += 4) {
      for (std::size_t c = 0; c < 3; ++c) *to++ = (inks[k + c] * inks[k + 3] + 127) / 255;
    }
  }

  void read_marker(std::string_view body) {
    constexpr std::string_view kExif = "Exif\0\0"sv;
    if (body.starts_with(kExif) && !orientation_) {
      orientation_ = orientation_in(body.substr(kExif.size()));
    }
    if (const std::string start = note_start(info_.shape); body.starts_with(start)) {
      info_.geometry = geometry_from_text(std::string(body.substr(start.size())), file_.path());
    }
  }

  static void watch(j_common_ptr common) {
    const auto* state = reinterpret_cast<j_decompress_ptr>(common);
    if (state->input_scan_number > kMostScans) {
      bad_file(static_cast<Reader*>(state->src)->file_.path(),
               fmt::format("has more than {} scans", kMostScans));
    }
    stop_if_cancelled();
  }

  static boolean fill(j_decompress_ptr state) {
    auto& reader = *static_cast<Reader*>(state->src);
    const std::int64_t count =
        std::min(reader.input_.bytes(), reader.file_.size() - reader.loaded_);
    if (count <= 0) bad_file(reader.file_.path(), "is truncated");
    reader.file_.read(reader.loaded_, bytes_of(reader.input_).first(count));
    reader.loaded_ += count;
    reader.next_input_byte = reader.input_.data<JOCTET>();
    reader.bytes_in_buffer = count;
    return TRUE;
  }

  static void skip(j_decompress_ptr state, long count) {  // NOLINT(google-runtime-int)
    auto& reader = *static_cast<Reader*>(state->src);
    if (count <= 0) return;
    const auto at_hand = std::min<std::size_t>(count, reader.bytes_in_buffer);
    reader.next_input_byte += at_hand;
    reader.bytes_in_buffer -= at_hand;
    reader.loaded_ += count - static_cast<std::int64_t>(at_hand);
  }

  const os::InputFile& file_;
  Buffer input_ = allocate_bytes(1 << 17);
  std::int64_t loaded_ = 0;
  jpeg_progress_mgr progress_{};
  ImageInfo info_;
  std::optional<int> orientation_;
};

Image open(const std::filesystem::path& path, const ReadOptions& /*options*/) {
  const auto file = std::make_shared<os::InputFile>(path);
  const Reader reader(*file);
  const auto decode = [file](runtime::Store& store) { Reader(*file).decode(store); };
  return upright(decoded_once(reader.info(), decode), reader.orientation());
}

const Registered kJpeg({.name = "JPEG",
                        .extensions = {".jpg", ".jpeg", ".jpe", ".jfif"},
                        .open = &open,
                        .create = &create_file,
                        .options = {"quality"},
                        .holds = {
                            .samples = &fits, .placement = Placement::none, .is_lossy = true}});

}  // namespace

std::string note_start(const Shape& shape) {
  return fmt::format("Voxmill{}{}x{} ", '\0', shape[kY], shape[kX]);
}

Faults::Faults(std::filesystem::path file, std::string_view what)
    : jpeg_error_mgr{}, path(std::move(file)), fault(what) {
  jpeg_std_error(this);
  error_exit = [](j_common_ptr state) {
    const auto& faults = *static_cast<Faults*>(state->err);
    std::array<char, JMSG_LENGTH_MAX> words{};
    faults.format_message(state, words.data());
    bad_file(faults.path, fmt::format("{}: {}", faults.fault, words.data()));
  };
  emit_message = fail_on_damage;
}

}  // namespace voxmill::io::jpeg
