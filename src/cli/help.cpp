#include "cli/help.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <sstream>
#include <utility>

#include "cli/parse.hpp"
#include "cli/report.hpp"

namespace voxmill::cli {
namespace {

using Kind = Parameter::Kind;

constexpr std::string_view kUsage = R"(Usage:
  voxmill [OPTIONS] STEP [ARGUMENTS] ! STEP [ARGUMENTS] ! ...
  voxmill [OPTIONS] batch [FILE...] [--list FILE] ! STEP [ARGUMENTS] ! ...
  voxmill info FILE...   What the files' headers say. It takes --json and the options of read.
  voxmill devices        The devices, and why a back end is off.
  voxmill selftest       Checks every device against the CPU, and prints a report for a bug ticket.
  voxmill help [STEP]    This page, or a step's arguments.
  voxmill reference      Every step, as Markdown.
  voxmill --version

Options, which go before the first step:
  --device DEVICE   cpu, cuda:N, opencl:N, a list of these with commas, all or auto. The default is
                    VOXMILL_DEVICE, then auto.
  --memory SIZE     The working memory on the host and on each device, such as 500MB or 2GiB. The
                    default is VOXMILL_MEMORY, then most of what is free.
  --trace FILE      Saves a timeline as JSON, which Perfetto opens.
  --quiet           Shows no progress bar.
  --explain         Prints the passes that the pipeline would run, and writes nothing.
  --json            Prints each step's result as a line of JSON.

A table, such as that of measure, is printed as CSV unless "write" saves it as .csv or .json.

A batch runs the pipeline for each input, reports those that fail and goes on. It is "batch" in place
of "read", with files, patterns or a list of paths, or any pipeline with {name} in a path. {name} is
the input's name without extensions, or what it matches in the path that is read.

"read -" and "write -" take YUV4MPEG2 video through standard input and output. Its channels are Y,
Cb and Cr; "select --c 0" takes the luma.

Examples:
  voxmill read ct.nii.gz ! gaussian --sigma 0.8mm ! threshold --above 300 ! write bone.nii.gz
  voxmill read 'masks/{name}.nii' ! measure --intensity 'scans/{name}.nii' ! write 'out/{name}.csv'
  voxmill batch scans/*.dcm ! write 'out/{name}.nii.gz'
  ffmpeg -i in.mp4 -f yuv4mpegpipe - | voxmill read - ! median ! write - | ffmpeg -i - out.mp4
)";

constexpr std::string_view kReferenceHead = R"(# Reference

Every step has the same name and parameters in C++, in Python and on the
[command line](command-line.md), whose form is shown here. `voxmill reference` prints this page from
the declarations of the steps; `make reference` saves it.
)";

std::string summary_of(const Step& step) { return step.help.substr(0, step.help.find('\n')); }

/// Breaks the paragraphs of `text` at spaces.
std::string wrap(const std::string& text, std::size_t indent) {
  constexpr std::size_t kWidth = 100;
  std::string wrapped;
  std::istringstream paragraphs(text);
  for (std::string paragraph; std::getline(paragraphs, paragraph);) {
    std::istringstream words(paragraph);
    std::string line;
    for (std::string word; words >> word; line += (line.empty() ? "" : " ") + word) {
      if (line.empty() || indent + line.size() + 1 + word.size() <= kWidth) continue;
      wrapped += fmt::format("{:{}}{}\n", "", indent, std::exchange(line, ""));
    }
    wrapped += fmt::format("{:{}}{}\n", "", indent, line);
  }
  return wrapped;
}

bool is_piped(const Step& step, const Parameter& parameter) {
  return pipes_first(step) && &parameter == step.parameters.data();
}

/// How the parameter is typed: "PATH", "--labels" or "--sigma SIGMA".
std::string form_of(const Parameter& parameter) {
  std::string value = parameter.name;
  for (char& letter : value) letter = std::toupper(letter);
  if (parameter.kind == Kind::operands) return "--NAME VALUE ...";
  if (parameter.kind == Kind::images) return "FILE ...";
  if (parameter.positional) return value;
  return option_name(parameter) + (parameter.kind == Kind::flag ? "" : " " + value);
}

std::string usage_of(const Step& step) {
  std::string usage = (takes_image(step) ? "... ! " : "voxmill ") + step.name;
  bool has_options = false;
  for (const Parameter& parameter : step.parameters) {
    if (is_piped(step, parameter)) continue;
    if (parameter.positional || parameter.required) {
      usage += " " + form_of(parameter);
    } else {
      has_options = true;
    }
  }
  return has_options ? usage + " [OPTIONS]" : usage;
}

std::string takes_of(const Parameter& parameter) {
  std::string takes = parameter.takes;
  if (std::isfinite(parameter.minimum)) takes += fmt::format("; at least {}", parameter.minimum);
  if (std::isfinite(parameter.maximum)) takes += fmt::format("; at most {}", parameter.maximum);
  return takes;
}

std::string default_of(const Parameter& parameter) {
  if (std::holds_alternative<std::monostate>(parameter.default_value.value)) return "";
  return to_text(parameter.default_value);
}

/// Keeps Markdown from reading marks into plain text, outside of code between backticks.
std::string escape(std::string_view text, bool in_table) {
  std::string escaped;
  bool in_code = false;
  for (const char letter : text) {
    in_code ^= letter == '`';
    const bool is_mark = letter == '*' || letter == '<' || letter == '~';
    if ((is_mark && !in_code) || (letter == '|' && in_table)) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string step_markdown(const Step& step) {
  std::string text = fmt::format("\n### {}\n\n{}\n    {}\n\n", step.name,
                                 wrap(escape(step.help, false), 0), usage_of(step));
  text += "| Parameter | Meaning | Takes | Default |\n|---|---|---|---|\n";
  for (const Parameter& parameter : step.parameters) {
    text += fmt::format("| `{}` | {} | {} | {} |\n", parameter.name, escape(parameter.help, true),
                        escape(takes_of(parameter), true),
                        parameter.required ? "required" : default_of(parameter));
  }
  return text;
}

/// The steps of each topic.
std::vector<std::vector<const Step*>> topics() {
  std::vector<std::vector<const Step*>> groups;
  for (const Step* step : steps()) {
    if (groups.empty() || groups.back()[0]->topic != step->topic) groups.emplace_back();
    groups.back().push_back(step);
  }
  return groups;
}

}  // namespace

std::string overview_text() {
  std::vector<Row> rows;
  for (const auto& topic : topics()) {
    rows.push_back({"", fmt::format("\n{}:", topic[0]->topic)});
    for (const Step* step : topic) rows.push_back({"  " + step->name, summary_of(*step)});
  }
  return std::string(kUsage) + table_text(rows);
}

std::string help_text(const Step& step) {
  std::string text = fmt::format("Usage: {}\n\n{}", usage_of(step), wrap(step.help, 0));
  for (const Parameter& parameter : step.parameters) {
    if (is_piped(step, parameter)) continue;
    const std::string fallback = default_of(parameter);
    std::string about = parameter.help;
    if (parameter.kind != Kind::flag) about += fmt::format(" Takes {}.", takes_of(parameter));
    if (!fallback.empty()) about += fmt::format(" The default is {}.", fallback);
    text += fmt::format("\n  {}\n{}", form_of(parameter), wrap(about, 6));
  }
  return text;
}

std::string reference_markdown() {
  std::string contents = "\n| Topic | Steps |\n|---|---|\n";
  std::string body;
  for (const auto& topic : topics()) {
    body += fmt::format("\n## {}\n", topic[0]->topic);
    std::vector<std::string> links;
    for (const Step* step : topic) {
      links.push_back(fmt::format("[{0}](#{0})", step->name));
      body += step_markdown(*step);
    }
    contents += fmt::format("| {} | {} |\n", topic[0]->topic, fmt::join(links, ", "));
  }
  return fmt::format("{}{}{}", kReferenceHead, contents, body);
}

}  // namespace voxmill::cli
