// What a batch prints: each line says which input it belongs to.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/inputs.hpp"
#include "cli/report.hpp"

namespace voxmill::cli {

/// Lines of a table. The line of names is printed only where it changes.
struct Block {
  std::string head;
  std::string lines;
};

std::vector<Block> blocks_of(const Input& input, std::span<const Printed> results, bool as_json);

}  // namespace voxmill::cli
