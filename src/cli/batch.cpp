#include "cli/batch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "cli/report.hpp"
#include "io/format.hpp"
#include "io/slices/sequence.hpp"
#include "voxmill/io/batch.hpp"

namespace voxmill::cli {
namespace {

namespace fs = std::filesystem;
using io::slices::is_pattern;

struct Path {
  std::string* text;
  bool is_output = false;
};

/// Every argument that may name a file.
std::vector<Path> paths_of(std::vector<Call>& calls) {
  std::vector<Path> paths;
  for (Call& call : calls) {
    for (std::size_t i = 0; i < call.values.size(); ++i) {
      using Kind = Parameter::Kind;
      const Kind kind = call.step->parameters[i].kind;
      if (call.values[i] && kind != Kind::value && kind != Kind::flag)
        paths.push_back({&*call.values[i], kind == Kind::path && writes_file(*call.step)});
    }
    for (auto& operand : call.operands) paths.push_back({&operand.second});
    for (std::string& file : call.files) paths.push_back({&file});
  }
  return paths;
}

/// Takes "--list FILE" out of the first step.
std::optional<std::string> take_list(std::vector<std::string>& words) {
  const auto end = std::ranges::find(words, "!");
  const auto option = std::find_if(words.begin(), end, [](const std::string& word) {
    return word == "--list" || word.starts_with("--list=");
  });
  if (option == end) return std::nullopt;
  const bool is_joined = *option != "--list";
  if (!is_joined && option + 1 == end) throw ValueError("batch: --list needs a value");
  std::string list = is_joined ? option->substr(option->find('=') + 1) : option[1];
  words.erase(option, option + (is_joined ? 1 : 2));
  return list;
}

/// Those within a store are the store's own.
void make_folders(const fs::path& output) {
  fs::path folder;
  for (const fs::path& part : output.parent_path()) {
    const io::Format* format = io::find_format(part);
    if (format != nullptr && format->is_folder) break;
    folder /= part;
  }
  std::error_code fault;
  if (!folder.empty()) create_directories(folder, fault);
  if (fault) io::in_step("write", [&] { os::cannot("make the folder", folder, fault.value()); });
}

}  // namespace

bool Batch::is_meant(std::span<const std::string> words) {
  if (words[0] == "batch") return true;
  std::vector<Call> calls = parse_pipeline(words);
  if (calls[0].step->name == "read" && !calls[0].files.empty()) return true;
  return std::ranges::any_of(paths_of(calls), [](Path path) { return has_name(*path.text); });
}

Batch::Batch(std::span<const std::string> given) {
  std::vector<std::string> words(given.begin(), given.end());
  std::optional<std::string> list;
  if (words[0] == "batch") {
    words[0] = "read";
    list = take_list(words);
    if (list) words.insert(words.begin() + 1, *list);  // Holds the place of the path.
  }
  calls_ = parse_pipeline(words);

  std::vector<std::string> patterns;
  const std::vector<Path> paths = paths_of(calls_);
  if (calls_[0].step->name == "read") {
    patterns = std::exchange(calls_[0].files, {});
    if (!list) patterns.insert(patterns.begin(), *paths[0].text);
  } else {
    const auto leader = std::ranges::find_if(
        paths, [](Path path) { return !path.is_output && has_name(*path.text); });
    if (leader == paths.end())
      throw ValueError("batch: {name} is in no path that is read, so there are no inputs");
    leader_ = leader - paths.begin();
    patterns = {*leader->text};
  }
  if (list) inputs_ = listed_inputs(*list);
  for (const std::string& pattern : patterns)
    std::ranges::move(find_inputs(pattern), std::back_inserter(inputs_));
  refuse_clashes();
}

std::vector<Call> Batch::calls_for(const Input& input) const {
  std::vector<Call> calls = calls_;
  const std::vector<Path> paths = paths_of(calls);
  for (const Path& path : paths) *path.text = with_name(*path.text, input.name);
  *paths[leader_].text = input.path;
  return calls;
}

void Batch::refuse_clashes() const {
  std::map<fs::path, const Input*> writers;
  std::vector<std::pair<std::string, const Input*>> reads;
  for (const Input& input : inputs_) {
    std::vector<Call> calls = calls_for(input);
    for (const Path& path : paths_of(calls)) {
      if (!path.is_output) {
        reads.emplace_back(*path.text, &input);
        continue;
      }
      const Input* writer = writers.emplace(resolved(*path.text), &input).first->second;
      if (writer == &input) continue;
      throw ValueError(fmt::format(
          "batch: {} and {} would both write {}; {}", os::in_quotes(writer->path),
          os::in_quotes(input.path), os::in_quotes(*path.text),
          writer->name == input.name
              ? "put {name} for the part of their paths that differs, or of a pair of files give "
                "only the header"
              : "put {name} in that path, leave it out to print one table, or quote a pattern of "
                "slices to read them as one image"));
    }
  }
  for (const auto& [text, reader] : reads) {
    // A path may lead into a store that is replaced.
    for (fs::path path = resolved(text); path.has_relative_path(); path = path.parent_path()) {
      const auto writer = writers.find(path);
      if (writer == writers.end() || writer->second == reader) continue;
      throw ValueError(fmt::format(
          "batch: the result of {} would overwrite {}, which another input needs; write to another "
          "folder",
          os::in_quotes(writer->second->path), os::in_quotes(text)));
    }
  }
}

std::vector<Call> Batch::prepare(const Input& input) const {
  std::vector<Call> calls = calls_for(input);
  std::vector<Call> typed = calls_;
  const std::vector<Path> paths = paths_of(calls);
  const std::vector<Path> patterns = paths_of(typed);
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const std::string& path = *paths[i].text;
    // `read` would take the missing "a[1].nii" for a pattern, and find "a1.nii".
    if (!paths[i].is_output && is_pattern(path) && !is_pattern(*patterns[i].text) &&
        !io::slices::exists_at(path))
      io::in_step("read", [&] { os::cannot("open", path, ENOENT); });
  }
  for (const Path& path : paths) {
    if (path.is_output) make_folders(*path.text);
  }
  return calls;
}

std::string Batch::explain() const {
  std::vector<Row> rows;
  for (const Input& input : inputs_) {
    rows.push_back({"name", on_one_line(input.name)});
    std::vector<Call> calls = calls_for(input);
    for (const Path& path : paths_of(calls)) {
      if (path.is_output || *path.text == input.path || names_file(*path.text))
        rows.push_back({path.is_output ? "  writes" : "  reads", on_one_line(*path.text)});
    }
  }
  return table_text(rows);
}

}  // namespace voxmill::cli
