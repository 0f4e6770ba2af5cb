#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <optional>

#include "cli/batch_run.hpp"
#include "cli/help.hpp"
#include "cli/info.hpp"
#include "cli/monitor.hpp"
#include "cli/pipeline.hpp"
#include "cli/report.hpp"
#include "cli/selftest.hpp"
#include "cli/streaming.hpp"
#include "core/process.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/runtime/devices.hpp"

namespace voxmill::cli {
namespace {

using Words = std::span<const std::string>;

struct Options {
  std::optional<std::string> device;
  std::optional<std::string> memory;
  std::optional<std::string> trace;
  bool quiet = false;
  bool explain = false;
  bool json = false;
  bool help = false;
  bool version = false;
  /// The command or the pipeline.
  std::vector<std::string> words;
};

Options parse_options(int count, char** arguments) {
  Options options;
  CLI::App app;
  app.set_help_flag();
  app.prefix_command();
  const auto add_text = [&](const char* name, std::optional<std::string>& value) {
    app.add_option_function<std::string>(name, [&value](const std::string& text) { value = text; });
  };
  add_text("--device", options.device);
  add_text("--memory", options.memory);
  add_text("--trace", options.trace);
  app.add_flag("--quiet", options.quiet);
  app.add_flag("--explain", options.explain);
  app.add_flag("--json", options.json);
  app.add_flag("-h,--help", options.help);
  app.add_flag("--version", options.version);
  app.parse(count, arguments);
  options.words = app.remaining();
  if (!options.words.empty() && options.words[0].starts_with('-')) {
    throw ValueError(
        fmt::format("there is no option {:?}; see \"voxmill help\"", options.words[0]));
  }
  return options;
}

void expect_at_most(Words words, std::size_t count) {
  if (words.size() <= count) return;
  throw ValueError(fmt::format("{}: {:?} was not expected", words[0], words[count]));
}

bool is_command(std::string_view name) {
  return name == "info" || name == "devices" || name == "selftest" || name == "help" ||
         name == "reference";
}

std::string help_on(std::string_view name) {
  return is_command(name) || name == "batch" ? overview_text() : help_text(find_step(name));
}

/// The step that is followed by --help, if any.
std::optional<std::string> wants_help(Words words) {
  const auto flag = std::ranges::find(words, "--help");
  if (flag == words.end()) return std::nullopt;
  return *std::find(std::make_reverse_iterator(flag), words.rend(), "!").base();
}

void refuse_json(const Options& options, std::string_view what) {
  if (!options.json) return;
  throw ValueError(
      fmt::format("--json is for info and for what a pipeline on files prints, not for {}", what));
}

std::string run_pipeline(const Options& options, Settings settings) {
  const std::optional<Batch> batch =
      Batch::is_meant(options.words) ? std::optional(Batch(options.words)) : std::nullopt;
  Monitor& monitor = Monitor::get();
  ProgressBar& bar = monitor.bar();
  if (options.quiet) bar.close();
  if (options.trace) settings.trace = monitor.start_trace(*options.trace);
  if (batch) {
    if (options.explain) return batch->explain();
    run_batch(*batch, settings, options.json, bar);
    return "";
  }

  const std::vector<Call> calls = parse_pipeline(options.words);
  const Use use({.trace = settings.trace,
                 .progress = [&bar](const Progress& progress) { bar.show(progress); }});
  if (!reads_stream(calls)) {
    Pipeline pipeline(calls);
    return options.explain ? pipeline.explain() : results_text(pipeline.run(), options.json);
  }
  refuse_json(options, "a stream");
  if (options.explain) return explain_frames(calls);
  run_frames(calls, bar);
  return "";
}

/// Returns what there is to print.
std::string run(const Options& options) {
  const Words words = options.words;
  if (options.version) return "voxmill " VOXMILL_VERSION "\n";
  if (options.help) return words.empty() ? overview_text() : help_on(words[0]);
  if (words.empty()) throw ValueError("there is nothing to do; see \"voxmill help\"");
  if (const auto step = wants_help(words)) return help_on(*step);
  if (words[0] == "help") {
    expect_at_most(words, 2);
    return words.size() == 1 ? overview_text() : help_on(words[1]);
  }

  if (is_command(words[0]) && words[0] != "info") refuse_json(options, words[0]);
  if (options.explain) refuse_json(options, "--explain");
  Settings settings{.device = options.device};
  if (options.memory) settings.memory = parse_bytes(*options.memory);
  const Use use(settings);
  if (words[0] == "info") {
    print_info(words.subspan(1), options.json);
    return "";
  }
  if (words[0] == "selftest") {
    if (options.device)
      throw ValueError("selftest: --device is not taken; every device is checked");
    selftest(words.subspan(1));
    return "";
  }
  if (words[0] == "devices" || words[0] == "reference") {
    expect_at_most(words, 1);
    return words[0] == "devices" ? devices_text() : reference_markdown();
  }
  return run_pipeline(options, std::move(settings));
}

}  // namespace
}  // namespace voxmill::cli

int main(int count, char** arguments) {
  namespace cli = voxmill::cli;
  cli::Monitor& monitor = cli::Monitor::get();
  try {
    std::string text = cli::run(cli::parse_options(count, arguments));
    if (!text.empty() && !text.ends_with('\n')) text += '\n';
    monitor.close();
    cli::print(text);
    voxmill::os::die_if_signalled();
    return 0;
  } catch (const std::exception& error) {
    monitor.close_quietly();
    voxmill::os::die_if_signalled();
    std::fputs(cli::error_line(error.what()).c_str(), stderr);
    return 1;
  }
}
