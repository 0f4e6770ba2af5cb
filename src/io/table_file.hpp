// What the front ends need of tables, beyond the public header.
#pragma once

#include <memory>

#include "core/file.hpp"
#include "voxmill/io/tables.hpp"

namespace voxmill::io {

/// Whether the extension is that of a table.
bool is_table_file(const std::filesystem::path& path);

/// In quotes if need be. Refuses text that a spreadsheet would take for a formula.
std::string csv_name(const std::string& name);

/// The samples of a dense host buffer, with commas between them, as `to_json` has them.
std::string json_numbers(const Buffer& samples);

/// A table's file in three stages, so that a bad path is known before the work and nothing is
/// replaced before all of it is done.
class TableFile {
 public:
  explicit TableFile(const std::filesystem::path& path);

  void write(const Columns& table);
  void commit();

 private:
  std::unique_ptr<os::OutputFile> file_;
};

}  // namespace voxmill::io
