#include "runtime/cuts.hpp"

#include <algorithm>
#include <limits>

namespace voxmill::runtime {
namespace {

bool is_window(const Stage& stage) {
  if (const KernelOutput* kernel = stage.vertex.kernel())
    return kernel->call->halo.value_or(Index{}) != Index{};
  const graph::View* view = stage.vertex.view();
  return view != nullptr ? std::ranges::min(view->step) < 0
                         : stage.op || stage.traits.reach != Index{};
}

// Which of `marks` begins the second half. Stages that need all of the slowest axis are parted from
// those that need others whole, since tiles that had both would be slivers across memory.
std::size_t choose_mark(const Plan& outline, std::span<const int> marks) {
  const auto whole = [&](int mark) {
    return mark < std::ssize(outline.stages) ? outline.stages[mark].traits.whole : Axes{};
  };
  Axes all;
  for (const int mark : marks) all = all | whole(mark);
  const std::int64_t middle = std::ssize(marks) / 2;
  if (all.empty()) return middle;
  const Axis slowest = all.list()[0];
  std::optional<std::int64_t> best;
  Axes before;
  for (std::int64_t k = 0; k < std::ssize(marks); ++k) {
    const Axes own = whole(marks[k]);
    if (own.empty()) continue;
    const bool turns = !before.empty() && own.has(slowest) != before.has(slowest);
    if (turns && (!best || std::abs(k - middle) < std::abs(*best - middle))) best = k;
    before = own;
  }
  return best.value_or(middle);
}

}  // namespace

int count_windows(const Plan& outline) {
  return static_cast<int>(std::ranges::count_if(outline.stages, is_window));
}

std::vector<int> find_cut(const Plan& outline, const Regions& regions, bool between_windows) {
  const int count = static_cast<int>(outline.stages.size());
  const bool has_windows = count_windows(outline) >= 2;
  if (between_windows && !has_windows) return {};

  // Reductions are outputs here, and stay in the second half.
  std::vector<int> marks;
  std::vector<int> last_use(count);
  bool reduces = false;
  for (int number = 0; number < count; ++number) {
    const Stage& stage = outline.stages[number];
    reduces |= stage.vertex.reduces();
    for (const int input : stage.inputs)
      last_use[input] = stage.vertex.reduces() ? count : std::max(last_use[input], number);
    if (!stage.vertex.is_leaf() && !stage.vertex.reduces() && (!has_windows || is_window(stage)))
      marks.push_back(number);
  }
  for (const int output : outline.outputs) last_use[output] = count;
  if (reduces && !has_windows) marks.push_back(count);
  if (marks.size() < 2) return {};

  const auto crossing = [&](int place) {
    std::vector<int> vertices;
    for (int number = 0; number <= place; ++number) {
      const Vertex& vertex = outline.stages[number].vertex;
      if (last_use[number] > place && regions[number].box && !vertex.is_leaf() && !vertex.reduces())
        vertices.push_back(number);
    }
    return vertices;
  };
  std::vector<int> best;
  double best_bytes = std::numeric_limits<double>::infinity();
  const std::size_t second = choose_mark(outline, marks);
  const int first = marks[second - 1];
  for (int place = first; place < std::min(marks[second], first + 32); ++place) {
    std::vector<int> vertices = crossing(place);
    double bytes = 0;
    for (const int number : vertices) {
      bytes += static_cast<double>(sample_count(regions[number].box->shape)) *
               size_of(outline.stages[number].vertex.info().type);
    }
    if (bytes < best_bytes) std::tie(best, best_bytes) = std::pair(std::move(vertices), bytes);
  }
  return best;
}

Levels::Levels(const Walk& graph)
    : readers_(graph.vertices.size()),
      last_(graph.vertices.size()),
      is_output_(graph.vertices.size()) {
  const int count = static_cast<int>(graph.vertices.size());
  std::vector<int> level(count);
  for (int number = 0; number < count; ++number) {
    for (const int input : graph.vertices[number].inputs) {
      level[number] =
          std::max(level[number], level[input] + (graph.vertices[input].reduces() ? 1 : 0));
      readers_[input].push_back(number);
    }
    if (!graph.vertices[number].reduces()) continue;
    reductions_.resize(std::max<std::size_t>(reductions_.size(), level[number] + 1));
    reductions_[level[number]].push_back(number);
  }
  for (const int output : graph.outputs) is_output_[output] = true;
  for (int number = count - 1; number >= 0; --number) {
    last_[number] = is_output_[number] ? count : 0;
    for (const int reader : readers_[number])
      last_[number] = std::max(last_[number], last_[reader]);
    if (graph.vertices[number].reduces()) last_[number] = level[number];
  }
}

bool Levels::is_read_later(int vertex, int level, const std::vector<bool>& in_sweep) const {
  return is_output_[vertex] || std::ranges::any_of(readers_[vertex], [&](int reader) {
           return !in_sweep[reader] && last_[reader] >= level;
         });
}

}  // namespace voxmill::runtime
