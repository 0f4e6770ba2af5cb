#include "cli/batch_text.hpp"

#include <fmt/format.h>

#include <sstream>

#include "cli/info.hpp"
#include "io/table_file.hpp"
#include "voxmill/runtime/compute.hpp"

namespace voxmill::cli {
namespace {

/// The same path, in a form that no spreadsheet takes for a formula.
std::string cell_of(const std::string& path) {
  return io::csv_name(path.find_first_of("=+-@\t\r") == 0 ? "./" + path : path);
}

Block table_block(const std::string& cell, const Columns& table) {
  std::istringstream lines(to_csv(table));
  std::string line;
  std::getline(lines, line);
  Block block{fmt::format("file,{}\n", line)};
  while (std::getline(lines, line)) block.lines += fmt::format("{},{}\n", cell, line);
  return block;
}

Block fields_block(const std::string& cell, const Printed& result) {
  Block block{"file", cell};
  for (const auto& [name, image] : result.fields) {
    block.head += "," + (name.empty() ? result.step->name : name);
    block.lines += "," + values_text(copy_pixels(image));
  }
  return {block.head + "\n", block.lines + "\n"};
}

}  // namespace

std::vector<Block> blocks_of(const Input& input, std::span<const Printed> results, bool as_json) {
  std::vector<Block> blocks;
  bool follows_fields = false;
  for (const Printed& result : results) {
    if (as_json) {
      blocks.push_back(
          {"", fmt::format("{{\"file\": {}, \"name\": {}, \"{}\": {}}}\n", json_string(input.path),
                           json_string(input.name), result.step->name, json_text(result))});
    } else if (result.table) {
      blocks.push_back(table_block(cell_of(input.path), *result.table));
    } else if (follows_fields) {
      // The numbers of several steps share a row, so that the batch prints one table.
      const Block more = fields_block("", result);
      blocks.back().head.pop_back();
      blocks.back().head += more.head.substr(more.head.find(','));
      blocks.back().lines.pop_back();
      blocks.back().lines += more.lines;
    } else {
      blocks.push_back(fields_block(cell_of(input.path), result));
    }
    follows_fields = !result.table;
  }
  return blocks;
}

}  // namespace voxmill::cli
