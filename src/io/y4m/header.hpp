// The lines of text in YUV4MPEG2: one before the video, and one before each frame.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "voxmill/io/video.hpp"

namespace voxmill::io::y4m {

/// The line before a frame that has no parameters.
inline constexpr std::string_view kPlainMarker = "FRAME\n";

/// Fills the span with the next bytes, unless they end first; returns how many came.
using NextBytes = std::function<std::size_t(std::span<std::byte>)>;

/// These take no byte past their line. `name` begins the message of a `FileError`.
VideoFormat read_header(const NextBytes& next, std::string_view name);
/// The parameters of the frame after `frames` others; nothing at the end of the video.
std::optional<std::string> read_marker(const NextBytes& next, std::string_view name,
                                       std::int64_t frames);
[[noreturn]] void cut_short(std::string_view name, std::int64_t frames);

/// Refuses a format that could not be read back.
std::string header_text(const VideoFormat& format);

/// The rest of the last tag that begins with `key`.
std::optional<std::string_view> find_tag(const VideoFormat& format, std::string_view key);
void set_tag(VideoFormat& format, std::string_view key, std::string_view value);

}  // namespace voxmill::io::y4m
