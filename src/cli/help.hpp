// Help and the reference page, all from the registry.
#pragma once

#include <string>

#include "voxmill/filters/registry.hpp"

namespace voxmill::cli {

/// How to call the program, and a line for each step.
std::string overview_text();

std::string help_text(const Step& step);

/// docs/reference.md.
std::string reference_markdown();

}  // namespace voxmill::cli
