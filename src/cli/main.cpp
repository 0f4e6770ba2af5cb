#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <optional>

#include "cli/help.hpp"
#include "cli/pipeline.hpp"
#include "cli/report.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/runtime/devices.hpp"

namespace voxmill::cli {
namespace {

using Words = std::span<const std::string>;

struct Settings {
  std::optional<std::string> device;
  bool explain = false;
  bool help = false;
  bool version = false;
  /// The command or the pipeline.
  std::vector<std::string> words;
};

Settings parse_settings(int count, char** arguments) {
  Settings settings;
  std::string device;
  CLI::App app;
  app.set_help_flag();
  app.prefix_command();
  const CLI::Option* device_option = app.add_option("--device", device);
  app.add_flag("--explain", settings.explain);
  app.add_flag("-h,--help", settings.help);
  app.add_flag("--version", settings.version);
  app.parse(count, arguments);
  if (device_option->count() > 0) settings.device = device;
  settings.words = app.remaining();
  if (!settings.words.empty() && settings.words[0].starts_with('-')) {
    throw ValueError(
        fmt::format("there is no option {:?}; see \"voxmill help\"", settings.words[0]));
  }
  return settings;
}

void expect_at_most(Words words, std::size_t count) {
  if (words.size() <= count) return;
  throw ValueError(fmt::format("{}: {:?} was not expected", words[0], words[count]));
}

std::string help_on(std::string_view name) {
  const bool is_command =
      name == "info" || name == "devices" || name == "help" || name == "reference";
  return is_command ? overview_text() : help_text(find_step(name));
}

/// The step that is followed by --help, if any.
std::optional<std::string> wants_help(Words words) {
  const auto flag = std::ranges::find(words, "--help");
  if (flag == words.end()) return std::nullopt;
  return *std::find(std::make_reverse_iterator(flag), words.rend(), "!").base();
}

std::string info_on(Words paths) {
  if (paths.empty()) throw ValueError("info: the name of a file is missing");
  std::vector<std::string> reports;
  std::ranges::transform(paths, std::back_inserter(reports), info_text);
  return fmt::format("{}", fmt::join(reports, "\n"));
}

/// Returns what there is to print.
std::string run(const Settings& settings) {
  const Words words = settings.words;
  if (settings.version) return "voxmill " VOXMILL_VERSION "\n";
  if (settings.help) return words.empty() ? overview_text() : help_on(words[0]);
  if (words.empty()) throw ValueError("there is nothing to do; see \"voxmill help\"");
  if (const auto step = wants_help(words)) return help_on(*step);
  if (words[0] == "help") {
    expect_at_most(words, 2);
    return words.size() == 1 ? overview_text() : help_on(words[1]);
  }

  std::optional<Use> use;
  if (settings.device) use.emplace(*settings.device);
  if (words[0] == "info") return info_on(words.subspan(1));
  if (words[0] == "devices" || words[0] == "reference") {
    expect_at_most(words, 1);
    return words[0] == "devices" ? devices_text() : reference_markdown();
  }
  Pipeline pipeline(parse_pipeline(words));
  return settings.explain ? pipeline.explain() : pipeline.run();
}

}  // namespace
}  // namespace voxmill::cli

int main(int count, char** arguments) {
  try {
    std::string text = voxmill::cli::run(voxmill::cli::parse_settings(count, arguments));
    if (!text.empty() && !text.ends_with('\n')) text += '\n';
    fmt::print("{}", text);
    if (std::fflush(stdout) != 0) throw fmt::system_error(errno, "cannot write to standard output");
    return 0;
  } catch (const std::exception& error) {
    std::string message = error.what();
    std::ranges::replace(message, '\n', ' ');
    fmt::print(stderr, "voxmill: {}\n", message);
    return 1;
  }
}
