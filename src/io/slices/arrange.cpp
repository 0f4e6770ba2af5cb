#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/grid.hpp"
#include "io/format.hpp"
#include "io/slices/name.hpp"
#include "io/slices/sequence.hpp"

namespace voxmill::io::slices {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<Name>;

// A longer number is a date or a time, and counts nothing.
constexpr std::size_t kMostDigits = 7;

constexpr std::array<std::pair<std::string_view, Axis>, 10> kWords{{{"t", kT},
                                                                    {"tp", kT},
                                                                    {"time", kT},
                                                                    {"z", kZ},
                                                                    {"slice", kZ},
                                                                    {"plane", kZ},
                                                                    {"c", kC},
                                                                    {"ch", kC},
                                                                    {"channel", kC},
                                                                    {"w", kC}}};

/// One of the numbers in the names, which is not the same in all.
struct Counter {
  std::size_t place = 0;
  /// That of the word before it.
  std::optional<Axis> axis;
  /// Each value, by its length and digits, and the first file that has it.
  std::map<std::pair<std::size_t, std::string>, const Name*> values;
};

std::vector<Counter> counters_of(const Names& names) {
  std::vector<Counter> counters;
  for (std::size_t place = 0; place < names[0].numbers.size(); ++place) {
    Counter counter{place};
    for (const Name& name : names) {
      const std::string& digits = name.numbers[place].digits;
      counter.values.try_emplace({digits.size(), digits}, &name);
    }
    std::string_view word = names[0].numbers[place].lead;
    word = word.substr(0, word.find_last_not_of("_-= ") + 1);
    word.remove_prefix(word.find_last_not_of("abcdefghijklmnopqrstuvwxyz") + 1);
    for (const auto& [known, axis] : kWords) {
      if (word == known) counter.axis = axis;
    }
    if (counter.values.size() > 1) counters.push_back(std::move(counter));
  }
  return counters;
}

/// The name, with `text` in place of one number.
std::string with(const Name& name, std::size_t place, std::string_view text) {
  return name.path.string().replace(name.numbers[place].start, name.numbers[place].length, text);
}

/// A pattern for the files that differ from the first in their last counter alone.
std::string pattern_of(const Names& names) {
  const std::vector<Counter> counters = counters_of(names);
  return os::in_quotes(counters.empty() ? names[0].path.string()
                                        : with(names[0], counters.back().place, "*"));
}

/// The numbers may go in any even steps. Those that skip more than they count, and mostly, are
/// times or positions.
void check_gaps(const fs::path& path, const Counter& counter) {
  if (counter.values.rbegin()->first.first > kMostDigits) return;
  std::vector<std::pair<std::int64_t, const Name*>> values;
  values.reserve(counter.values.size());
  for (const auto& [digits, name] : counter.values)
    values.emplace_back(std::stoll(digits.second), name);
  std::vector<std::int64_t> steps;
  for (std::size_t k = 1; k < values.size(); ++k) {
    steps.push_back(values[k].first - values[k - 1].first);
  }
  const std::int64_t step = std::ranges::min(steps);
  const std::int64_t places = (values.back().first - values.front().first) / step + 1;
  // Digits after a decimal point are not in the order of whole numbers.
  const bool is_whole = values[0].second->numbers[counter.place].lead != ".";
  if (is_whole && places > 2 * std::ssize(values) &&
      2 * std::ranges::count(steps, step) <= std::ssize(steps)) {
    return warn(
        fmt::format("read: the numbers of {} go in uneven steps; its files are stacked in "
                    "their order, evenly",
                    os::in_quotes(path)));
  }
  for (std::size_t k = 1; k < values.size(); ++k) {
    const auto [value, name] = values[k - 1];
    if (values[k].first - value == step) continue;
    const std::string next =
        fmt::format("{:0{}}", value + step, name->numbers[counter.place].length);
    bad_file(path, fmt::format("has a gap: {} is missing between {} and {}",
                               os::in_quotes(with(*name, counter.place, next)),
                               os::in_quotes(name->path.filename()),
                               os::in_quotes(values[k].second->path.filename())));
  }
}

/// Puts the files in the order tzc, which each counter names one of.
void fill_grid(const fs::path& path, const Names& names, const std::vector<Counter>& counters,
               Sequence& sequence) {
  Shape& counts = sequence.counts.emplace(kOneSample);
  std::map<Index, const Name*> grid;
  std::vector<std::map<std::string, std::int64_t>> ranks;
  for (const Counter& counter : counters) {
    if (!counter.axis || counts[*counter.axis] > 1) {
      bad_file(path, fmt::format("has files that count along several axes, which their names do "
                                 "not tell as t, z and c; choose with a pattern such as {}",
                                 pattern_of(names)));
    }
    // Channels are named by wavelengths as well.
    if (counter.axis != kC) check_gaps(path, counter);
    counts[*counter.axis] = std::ssize(counter.values);
    auto& rank = ranks.emplace_back();
    for (const auto& value : counter.values) rank.emplace(value.first.second, rank.size());
  }
  for (const Name& name : names) {
    Index at{};
    for (std::size_t k = 0; k < counters.size(); ++k) {
      at[counters[k].axis.value_or(kZ)] = ranks[k][name.numbers[counters[k].place].digits];
    }
    grid[at] = &name;
  }
  each_index(counts, [&](const Index& at) {
    if (const auto found = grid.find(at); found != grid.end()) {
      return sequence.files.push_back(found->second->path);
    }
    std::string missing = names[0].path;
    for (auto counter = counters.rbegin(); counter != counters.rend(); ++counter) {
      const Name& model =
          *std::next(counter->values.begin(), at[counter->axis.value_or(kZ)])->second;
      const Name::Number& number = model.numbers[counter->place];
      const Name::Number& old = names[0].numbers[counter->place];
      missing.replace(old.start, old.length, model.path.native(), number.start, number.length);
    }
    bad_file(path, fmt::format("has a gap: {} is missing", os::in_quotes(missing)));
  });
}

void order_files(const fs::path& path, const Names& names, Sequence& sequence) {
  const auto twin = std::ranges::adjacent_find(names, {}, &Name::key);
  if (twin != names.end()) {
    bad_file(path, fmt::format("has two files of one number: {} and {}", os::in_quotes(twin->path),
                               os::in_quotes(std::next(twin)->path)));
  }
  std::vector<Counter> counters = counters_of(names);
  // Beside a number that is each file's own, others tell its time or position, unless they are
  // slices or channels that come round again.
  const auto is_own = [&](const Counter& counter) { return counter.values.size() == names.size(); };
  const auto is_folded = [&](const Counter& counter) {
    const Axis axis = counter.axis.value_or(kT);
    return !is_own(counter) && (axis == kZ || axis == kC);
  };
  if (is_own(counters[0]) && std::ranges::none_of(counters, is_folded)) counters.resize(1);
  if (counters.size() > 1 || (counters[0].axis && counters[0].axis != kZ)) {
    return fill_grid(path, names, counters, sequence);
  }
  check_gaps(path, counters[0]);
  for (const Name& name : names) sequence.files.push_back(name.path);
}

}  // namespace

Sequence arrange(const fs::path& path, const Paths& files) {
  std::map<std::string, Names> forms;
  for (const fs::path& file : files) {
    Name name(file);
    forms[name.form].push_back(std::move(name));
  }
  Sequence sequence;
  const Names* numbered = nullptr;
  for (const auto& [form, names] : forms) {
    if (names.size() == 1) {
      sequence.strays.push_back(names[0].path);
    } else if (const Names* other = std::exchange(numbered, &names)) {
      bad_file(path,
               fmt::format("has several sequences; choose one with a pattern such as {} or {}",
                           pattern_of(*other), pattern_of(names)));
    }
  }
  if (numbered == nullptr) return {files};
  order_files(path, *numbered, sequence);
  return sequence;
}

}  // namespace voxmill::io::slices
