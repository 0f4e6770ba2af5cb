// What the command line prints of results and devices.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "voxmill/core/buffer.hpp"
#include "voxmill/filters/registry.hpp"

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

/// What one step prints: a table, or else fields. A field without a name is a bare value.
struct Printed {
  const Step* step = nullptr;
  std::optional<Columns> table;
  std::vector<std::pair<std::string, Image>> fields;
};

/// An object or a bare value, on one line. A field with axes is a list, in the order tzyxc.
std::string json_text(const Printed& result);

std::string results_text(std::span<const Printed> results, bool as_json);

/// As it is, unless it has control characters: then in quotes, with escapes.
std::string on_one_line(const std::string& text);

/// What standard error gets for a fault.
std::string error_line(std::string message);

std::string devices_text();

/// To standard output, at once.
void print(const std::string& text);

}  // namespace voxmill::cli
