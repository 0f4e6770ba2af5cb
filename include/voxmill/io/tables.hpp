// Tables as text. Every number reads back exactly, floats as float64, and a float always has a
// point or an exponent. A bool is 0 or 1.
#pragma once

#include <filesystem>
#include <string>

#include "voxmill/core/columns.hpp"

namespace voxmill {

/// A line of names and then a line for each row, with `NaN`, `Inf` and `-Inf`. Refuses a name that
/// a spreadsheet would run as a formula.
std::string to_csv(const Columns& table);

/// One line: an object with a list for each column. JSON has no numbers for NaN and infinity, so
/// they are `null`, `"Infinity"` and `"-Infinity"`.
std::string to_json(const Columns& table);

/// Saves the table as the extension says: .csv or .json. The old file stays whole until the new one
/// is complete.
void write(const Columns& table, const std::filesystem::path& path);

}  // namespace voxmill
