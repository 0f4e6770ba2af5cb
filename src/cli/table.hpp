#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/table_file.hpp"
#include "voxmill/filters/registry.hpp"

namespace voxmill::cli {

/// A call of a step that gives a table. Such a step computes at once, so the call is put off until
/// the whole pipeline has been checked.
class Table {
 public:
  /// Checks the arguments, and reads no pixels.
  Table(const Step& step, std::vector<Argument> arguments);

  const Image& input() const { return std::get<Image>(arguments_[0].value); }
  void write_to(const std::string& path) { files_.emplace_back(path); }

  /// Computes the table and fills its files. Gives it back if it has none, to be printed.
  std::optional<Columns> run();
  /// Gives the files their names.
  void commit();

 private:
  const Step* step_;
  std::vector<Argument> arguments_;
  std::vector<io::TableFile> files_;
};

}  // namespace voxmill::cli
