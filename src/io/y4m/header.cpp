#include "io/y4m/header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <sstream>
#include <utility>

#include "voxmill/core/error.hpp"

namespace voxmill {
namespace io::y4m {
namespace {

constexpr std::string_view kMagic = "YUV4MPEG2";
constexpr std::string_view kOldColourKey = "XYSCSS=";
constexpr std::size_t kLongestLine = 4096;
constexpr std::int64_t kMostPixels = 1 << 28;

using Colours = std::pair<Chroma, int>;

// 0 for anything but a positive number of 31 bits.
std::int64_t positive(std::string_view text) {
  std::int32_t number = 0;
  const char* const end = text.data() + text.size();
  return std::from_chars(text.data(), end, number).ptr == end ? std::max(number, 0) : 0;
}

std::string colours_text(Chroma chroma, int depth) {
  if (depth == 8) return chroma == Chroma::yuv420 ? "420jpeg" : std::string(name_of(chroma));
  return fmt::format("{}{}{}", name_of(chroma), chroma == Chroma::mono ? "" : "p", depth);
}

std::string colours_tag(const VideoFormat& format) {
  std::string text(find_tag(format, "C").value_or(find_tag(format, kOldColourKey).value_or("420")));
  for (char& letter : text) letter = std::tolower(static_cast<unsigned char>(letter));
  return text;
}

std::optional<Colours> parse_colours(std::string_view text) {
  if (text == "420" || text == "420mpeg2" || text == "420paldv") return Colours{Chroma::yuv420, 8};
  for (std::size_t k = 0; k < names_of(Chroma{}).size(); ++k) {
    for (int depth = 8; depth <= 16; ++depth) {
      if (text == colours_text(Chroma(k), depth)) return Colours{Chroma(k), depth};
    }
  }
  return std::nullopt;
}

bool is_of_sane_size(const VideoFormat& format) {
  return format.width > 0 && format.height > 0 && format.width <= kMostPixels / format.height;
}

enum class Line : std::uint8_t { whole, absent, cut, other };

// Reads a line that begins with the word `first`, and gives the `rest` after its space.
Line read_line(const NextBytes& next, std::string_view first, std::string& rest) {
  std::string start(first.size() + 1, '\0');
  start.resize(next(std::as_writable_bytes(std::span(start))));
  if (start.empty()) return Line::absent;
  if (start.size() <= first.size()) return first.starts_with(start) ? Line::cut : Line::other;
  if (!start.starts_with(first)) return Line::other;
  if (start.back() != ' ') return start.back() == '\n' ? Line::whole : Line::other;
  for (char letter = 0; rest.size() < kLongestLine; rest += letter) {
    if (next(std::as_writable_bytes(std::span(&letter, 1))) == 0) return Line::cut;
    if (letter == '\n') return Line::whole;
  }
  return Line::other;
}

}  // namespace

std::optional<std::string_view> find_tag(const VideoFormat& format, std::string_view key) {
  std::optional<std::string_view> value;
  for (const std::string_view tag : format.tags) {
    if (tag.starts_with(key)) value = tag.substr(key.size());
  }
  return value;
}

void set_tag(VideoFormat& format, std::string_view key, std::string_view value) {
  if (!find_tag(format, key)) format.tags.emplace_back(key);
  for (std::string& tag : format.tags) {
    if (tag.starts_with(key)) tag = fmt::format("{}{}", key, value);
  }
}

VideoFormat read_header(const NextBytes& next, std::string_view name) {
  const auto fault = [&](std::string_view text) {
    return FileError(fmt::format("{} {}", name, text));
  };
  std::string text;
  const Line line = read_line(next, kMagic, text);
  if (line == Line::absent) throw fault("is empty, where YUV4MPEG2 video was expected");
  if (line == Line::cut) throw fault("is truncated: it ends within the header");
  if (line == Line::other) {
    throw fault("is not YUV4MPEG2 video, such as ffmpeg writes with -f yuv4mpegpipe");
  }

  VideoFormat format{.tags = {}};
  std::istringstream words(text);
  for (std::string word; words >> word;) format.tags.push_back(word);
  const std::string_view width = find_tag(format, "W").value_or("");
  const std::string_view height = find_tag(format, "H").value_or("");
  format.width = positive(width);
  format.height = positive(height);
  if (!is_of_sane_size(format)) {
    throw fault(fmt::format("has width {:?} and height {:?}, but a frame must have 1 to {} pixels",
                            width, height, kMostPixels));
  }
  const std::optional<Colours> colours = parse_colours(colours_tag(format));
  if (!colours) {
    throw fault(
        fmt::format("has the colour space {:?}, but it must be one of {}, with 8 to 16 bits",
                    colours_tag(format), fmt::join(names_of(Chroma{}), ", ")));
  }
  std::tie(format.chroma, format.depth) = *colours;
  return format;
}

std::optional<std::string> read_marker(const NextBytes& next, std::string_view name,
                                       std::int64_t frames) {
  std::string parameters;
  const Line line = read_line(next, "FRAME", parameters);
  if (line == Line::absent) return std::nullopt;
  if (line == Line::cut) cut_short(name, frames);
  if (line == Line::other) {
    throw FileError(
        fmt::format("{} is damaged: frame {} does not begin with a FRAME line", name, frames + 1));
  }
  return parameters;
}

void cut_short(std::string_view name, std::int64_t frames) {
  throw FileError(fmt::format("{} is truncated: it ends within frame {}", name, frames + 1));
}

std::string header_text(const VideoFormat& format) {
  if (!is_of_sane_size(format) || format.depth < 8 || format.depth > 16) {
    throw ValueError(fmt::format(
        "write: frames are {}x{} with {} bits, but must have 1 to {} pixels and 8 to 16 bits",
        format.height, format.width, format.depth, kMostPixels));
  }
  VideoFormat out = format;
  if (!find_tag(out, "W")) out.tags.insert(out.tags.begin(), {"W", "H"});
  set_tag(out, "W", std::to_string(out.width));
  set_tag(out, "H", std::to_string(out.height));
  if (parse_colours(colours_tag(out)) != Colours{out.chroma, out.depth}) {
    set_tag(out, "C", colours_text(out.chroma, out.depth));
    std::erase_if(out.tags, [](const std::string& tag) { return tag.starts_with(kOldColourKey); });
  }
  return fmt::format("{} {}\n", kMagic, fmt::join(out.tags, " "));
}

}  // namespace io::y4m

ImageInfo VideoFormat::frame() const {
  const int channels = chroma == Chroma::mono ? 1 : (chroma == Chroma::yuva444 ? 4 : 3);
  return {.type = depth > 8 ? PixelType::uint16 : PixelType::uint8,
          .shape = {1, 1, height, width, channels},
          .axes = channels > 1 ? Axes{kY, kX, kC} : Axes{kY, kX}};
}

double VideoFormat::time_step() const {
  const std::string_view rate = io::y4m::find_tag(*this, "F").value_or("");
  const std::size_t colon = rate.find(':');
  if (colon == std::string_view::npos) return 0;
  const double frames = io::y4m::positive(rate.substr(0, colon));
  return frames > 0 ? io::y4m::positive(rate.substr(colon + 1)) / frames : 0;
}

bool VideoFormat::is_full_range() const {
  return io::y4m::find_tag(*this, "XCOLORRANGE=") == "FULL";
}

}  // namespace voxmill
