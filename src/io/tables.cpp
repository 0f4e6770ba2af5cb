#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "filters/declare.hpp"
#include "io/format.hpp"
#include "io/table_file.hpp"
#include "runtime/settings.hpp"

namespace voxmill {
namespace {

using Json = nlohmann::json;

/// The words for NaN, infinity and minus infinity.
using Words = std::array<std::string_view, 3>;
constexpr Words kCsvWords{"NaN", "Inf", "-Inf"};
constexpr Words kJsonWords{"null", "\"Infinity\"", "\"-Infinity\""};

/// Text that goes on to a file, if there is one, a part at a time.
struct Text {
  void add_real(double number, const Words& words) {
    if (!std::isfinite(number)) {
      held += words[std::isnan(number) ? 0 : (number > 0 ? 1 : 2)];
      return;
    }
    std::array<char, 32> digits{};
    const std::string_view written(digits.data(),
                                   fmt::format_to(digits.data(), FMT_COMPILE("{}"), number));
    held += written;
    if (written.find_first_of(".e") == std::string_view::npos) held += ".0";
  }

  void add_sample(const Buffer& samples, std::int64_t place, const Words& words) {
    with_sample(samples.type, [&]<class T>(T /*zero*/) {
      const T sample = samples.data<T>()[place];
      if constexpr (std::is_floating_point_v<T>) {
        add_real(sample, words);
      } else {
        held += fmt::format_int(+sample).c_str();
      }
    });
    if (file != nullptr && held.size() > 1 << 20) flush();
  }

  void flush() {
    runtime::check_interrupt();
    file->append(std::as_bytes(std::span(held)));
    held.clear();
  }

  os::OutputFile* file = nullptr;
  std::string held;
};

void check(const Columns& table) {
  std::set<std::string_view> names;
  for (const auto& [name, values] : table.columns) {
    const std::string column = fmt::format("column {:?}", name);
    if (!names.insert(name).second) refuse("write", column, "there twice", "there once");
    if (!values.place.is_host() || !values.is_dense() ||
        sample_count(values.shape) != values.shape[kX])
      refuse("write", column, "laid out in another way", "dense, along x and on the host");
    if (values.shape[kX] != table.rows()) {
      refuse("write", column, fmt::format("of length {}", values.shape[kX]),
             fmt::format("of length {}, as the first is", table.rows()));
    }
  }
}

void add_csv(Text& text, const Columns& table) {
  check(table);
  for (std::int64_t row = -1; row < table.rows(); ++row) {
    for (const Column& column : table.columns) {
      if (&column != table.columns.data()) text.held += ',';
      if (row < 0) {
        text.held += io::csv_name(column.name);
      } else {
        text.add_sample(column.values, row, kCsvWords);
      }
    }
    text.held += '\n';
  }
}

void add_json_numbers(Text& text, const Buffer& samples) {
  for (std::int64_t place = 0; place < sample_count(samples.shape); ++place) {
    if (place > 0) text.held += ", ";
    text.add_sample(samples, place, kJsonWords);
  }
}

void add_json(Text& text, const Columns& table) {
  check(table);
  text.held += '{';
  for (const Column& column : table.columns) {
    if (&column != table.columns.data()) text.held += ", ";
    text.held += Json(column.name).dump(-1, ' ', false, Json::error_handler_t::replace) + ": [";
    add_json_numbers(text, column.values);
    text.held += ']';
  }
  text.held += "}\n";
}

}  // namespace

std::string io::csv_name(const std::string& name) {
  if (name.find_first_of("=+-@\t\r") == 0) {
    refuse("write", "a column's name", fmt::format("{:?}", name),
           "one that does not begin as a spreadsheet's formula does");
  }
  if (!name.empty() && name.find_first_of(",\"\r\n") == std::string::npos) return name;
  std::string quoted = "\"";
  for (const char letter : name) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string to_csv(const Columns& table) {
  Text text;
  add_csv(text, table);
  return std::move(text.held);
}

std::string to_json(const Columns& table) {
  Text text;
  add_json(text, table);
  return std::move(text.held);
}

void write(const Columns& table, const std::filesystem::path& path) {
  io::TableFile file(path);
  file.write(table);
  file.commit();
}

namespace io {

bool is_table_file(const std::filesystem::path& path) {
  return has_extension(path, ".csv") || has_extension(path, ".json");
}

std::string json_numbers(const Buffer& samples) {
  Text text;
  add_json_numbers(text, samples);
  return std::move(text.held);
}

TableFile::TableFile(const std::filesystem::path& path) {
  if (!is_table_file(path))
    refuse("write", "path", os::in_quotes(path), "a name that ends in .csv or .json for a table");
  in_step("write", [&] { file_ = std::make_unique<os::OutputFile>(path); });
}

void TableFile::write(const Columns& table) {
  in_step("write", [&] {
    Text text{file_.get()};
    (has_extension(file_->path(), ".csv") ? add_csv : add_json)(text, table);
    text.flush();
  });
}

void TableFile::commit() {
  in_step("write", [&] { file_->commit(); });
}

}  // namespace io
}  // namespace voxmill
