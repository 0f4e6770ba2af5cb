// What the command line prints of images and devices.
#pragma once

#include <span>
#include <string>
#include <utility>

#include "voxmill/core/buffer.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill::cli {

struct Row {
  std::string name;
  std::string text;
};

/// A line for each row, with the texts aligned. A row without a name is just its text.
std::string table_text(std::span<const Row> rows);

/// Every sample of a dense buffer, in the order tzyxc, with as many digits as tell it from its
/// neighbours.
std::string values_text(const Buffer& pixels);

/// The fields of one step as an object, or bare if there is one without a name. A field with axes
/// is a list, in the order tzyxc.
std::string json_text(std::span<const std::pair<std::string, Image>> fields);

/// What the header of a file says.
std::string info_text(const std::string& path);

std::string devices_text();

/// To standard output, at once.
void print(const std::string& text);

}  // namespace voxmill::cli
