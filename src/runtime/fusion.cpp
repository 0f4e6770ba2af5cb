#include "runtime/fusion.hpp"

#include <algorithm>
#include <utility>

#include "backends/steps.hpp"
#include "runtime/split.hpp"

namespace voxmill::runtime {
namespace {

// Whether a vertex feeds its group's pattern, or comes after it.
enum Side : std::uint8_t { kLoad, kStore };

struct Size {
  int instructions = 0;
  int inputs = 0;
};

// Past these sizes a second pass is cheaper than a larger kernel. A window evaluates its load hook
// again in every halo, and a stencil at every offset.
constexpr Size kPlainLimit{320, 8};
constexpr Size kWindowLoadLimit{40, 3};
constexpr Size kWindowStoreLimit{320, 8};
constexpr int kStencilProducerLimit = 4;

bool is_map(const Apply& apply) {
  return std::holds_alternative<pattern::Stencil>(apply.pattern) && steps_of(apply.pattern) == 1 &&
         apply.program.reach() == Index{};
}

bool takes_maps(const Apply* apply) {
  if (apply == nullptr) return false;
  const pattern::Operator* given = pattern::operator_of(apply->pattern);
  return given == nullptr || given->traits().hooks != pattern::Traits::Hooks::none;
}

bool within(Size size, Size limit) {
  return size.instructions <= limit.instructions && size.inputs <= limit.inputs;
}

// Visits vertices from the outputs back. A vertex joins a group if that group alone reads it, and
// on one side only; so nothing is ever computed twice.
class Fuser {
 public:
  Fuser(Walk& graph, const Device& device) : graph_(graph), device_(device) {}

  Fusion run() && {
    const int count = static_cast<int>(graph_.vertices.size());
    readers_.resize(count);
    result_.group_of.resize(count);
    result_.groups.reserve(count);
    for (const int output : graph_.outputs) readers_[output].group = kSeveral;
    for (int vertex = count - 1; vertex >= 0; --vertex) place(vertex);

    std::ranges::reverse(result_.groups);
    for (int& group : result_.group_of) group = static_cast<int>(result_.groups.size()) - 1 - group;
    return std::move(result_);
  }

 private:
  static constexpr int kNobody = -1;
  static constexpr int kSeveral = -2;

  struct Reader {
    int group = kNobody;
    Side side = kStore;
  };

  struct Load {
    std::array<Size, 2> sides;
    bool store_uses_index = false;
  };

  void place(int number) {
    const bool was_split = split_lines(number) || split_steps(number);
    const Vertex& vertex = graph_.vertices[number];
    const Apply* apply = vertex.apply();
    Reader home = readers_[number];
    if (apply == nullptr || home.group < 0 || !joins(vertex, *apply, home)) {
      home = {static_cast<int>(result_.groups.size()), kStore};
      result_.groups.push_back({.root = number});
      loads_.emplace_back();
    }
    result_.group_of[number] = home.group;
    if (apply != nullptr) home.side = admit(number, *apply, home);
    const std::size_t hooked = takes_maps(apply) ? vertex.inputs.size() - apply->tables : 0;
    for (const int input : std::span(vertex.inputs).subspan(hooked)) readers_[input] = {kSeveral};
    for (const int input : std::span(vertex.inputs).first(hooked)) {
      Reader& reader = readers_[input];
      const bool is_same = reader.group == home.group && reader.side == home.side;
      reader = reader.group == kNobody || is_same ? home : Reader{kSeveral};
    }
    if (was_split) place(vertex.inputs[0]);
  }

  // Gives the last axis of a filter that is too large for one pass a vertex of its own.
  bool split_lines(int number) {
    Vertex& vertex = graph_.vertices[number];
    if (!can_split(vertex) ||
        device_.fuses(std::get<pattern::Lines>(vertex.apply()->pattern), vertex.apply()->domain))
      return false;
    auto [early, late] = split_last_axis(*vertex.node, {});
    Vertex first{.node = std::move(early), .inputs = std::move(vertex.inputs)};
    vertex = {.node = std::move(late), .inputs = {0}};
    put_before(number, std::move(first));
    return true;
  }

  // Leaves a stencil the steps of one pass, and gives the earlier ones a vertex of their own.
  bool split_steps(int number) {
    Vertex& vertex = graph_.vertices[number];
    const int steps = vertex.apply() != nullptr ? steps_of(vertex.apply()->pattern) : 1;
    if (steps == 1) return false;
    const int most = steps_in_a_pass(vertex.apply()->program, device_.hardware().kind);
    if (steps <= most) return false;
    const auto with_steps = [&](int count) {
      Apply apply = *vertex.apply();
      std::get<pattern::Stencil>(apply.pattern).steps = count;
      return std::make_shared<const Node>(vertex.info(), std::move(apply), Node::State{});
    };
    const int last = steps / ((steps + most - 1) / most);
    Vertex first{.node = with_steps(steps - last), .inputs = vertex.inputs};
    vertex.node = with_steps(last);
    put_before(number, std::move(first));
    return true;
  }

  // Makes a new vertex the first input of another.
  void put_before(int number, Vertex first) {
    graph_.vertices[number].inputs[0] = static_cast<int>(graph_.vertices.size());
    graph_.vertices.push_back(std::move(first));
    readers_.emplace_back();
    result_.group_of.emplace_back();
  }

  // The size of a side once `vertex` takes the place of one of its inputs.
  Size grown(const Vertex& vertex, Reader home) const {
    const Size size = loads_[home.group].sides[home.side];
    return {size.instructions + static_cast<int>(vertex.apply()->program.code.size()),
            std::max(size.inputs - 1, 0) + static_cast<int>(vertex.inputs.size())};
  }

  bool joins(const Vertex& vertex, const Apply& apply, Reader home) const {
    const Group& group = result_.groups[home.group];
    const Apply& host = *graph_.vertices[group.root].apply();
    const Apply& reader = home.side == kLoad ? *graph_.vertices[group.cores[0]].apply() : host;
    if (vertex.info().shape != reader.domain) return false;
    if (steps_of(apply.pattern) > 1 || steps_of(host.pattern) > 1) return false;
    if (is_map(apply)) return map_joins(vertex, home);
    if (home.side == kLoad) return false;

    if (const auto* stencil = std::get_if<pattern::Stencil>(&apply.pattern)) {
      const auto* other = std::get_if<pattern::Stencil>(&group.pattern);
      return (group.cores.empty() || (other != nullptr && other->border == stencil->border)) &&
             within(grown(vertex, {home.group, kLoad}), kPlainLimit);
    }
    const Load& load = loads_[home.group];
    if (!is_window(apply.pattern) || load.store_uses_index ||
        !within(load.sides[kStore], kWindowStoreLimit)) {
      return false;
    }
    return group.cores.empty() || is_sibling(vertex, group);
  }

  bool map_joins(const Vertex& vertex, Reader home) const {
    const Group& group = result_.groups[home.group];
    const expr::Program& program = vertex.apply()->program;
    const Size size = grown(vertex, home);
    if (is_window(group.pattern)) {
      return !program.uses(expr::Op::index) &&
             within(size, home.side == kLoad ? kWindowLoadLimit : kWindowStoreLimit);
    }
    if (home.side == kLoad && std::holds_alternative<pattern::Stencil>(group.pattern)) {
      const bool reads_stencil = std::ranges::any_of(group.cores, [&](int core) {
        return std::ranges::any_of(graph_.vertices[core].inputs,
                                   [&](int input) { return &graph_.vertices[input] == &vertex; });
      });
      if (!reads_stencil || program.uses(expr::Op::index) ||
          program.code.size() > kStencilProducerLimit) {
        return false;
      }
    }
    return within(size, kPlainLimit);
  }

  // Whether `vertex` filters the same input as the group does, and the device takes them together.
  bool is_sibling(const Vertex& vertex, const Group& group) const {
    const auto* lines = std::get_if<pattern::Lines>(&vertex.apply()->pattern);
    const auto* others = std::get_if<pattern::Lines>(&group.pattern);
    if (lines == nullptr || others == nullptr || lines->kind != others->kind ||
        lines->type != others->type || lines->border != others->border ||
        lines->outside != others->outside ||
        graph_.vertices[group.cores[0]].inputs != vertex.inputs) {
      return false;
    }
    pattern::Lines all = *others;
    all.terms.push_back(lines->terms[0]);
    return device_.fuses(all, vertex.info().shape);
  }

  // Records the vertex in its group, and returns the side on which it reads its inputs.
  Side admit(int number, const Apply& apply, Reader home) {
    Group& group = result_.groups[home.group];
    Load& load = loads_[home.group];
    if (!is_map(apply)) {
      auto* lines = std::get_if<pattern::Lines>(&group.pattern);
      if (lines == nullptr) {
        group.pattern = apply.pattern;
      } else {
        lines->terms.push_back(std::get<pattern::Lines>(apply.pattern).terms[0]);
      }
      group.cores.push_back(number);
      home.side = kLoad;
    }
    load.sides[home.side] = grown(graph_.vertices[number], home);
    load.store_uses_index |= home.side == kStore && apply.program.uses(expr::Op::index);
    return home.side;
  }

  Walk& graph_;
  const Device& device_;
  Fusion result_;
  std::vector<Reader> readers_;  // By vertex.
  std::vector<Load> loads_;      // By group.
};

}  // namespace

int steps_of(const pattern::Pattern& pattern) {
  const auto* stencil = std::get_if<pattern::Stencil>(&pattern);
  return stencil != nullptr ? stencil->steps : 1;
}

Fusion fuse(Walk& graph, const Device& device) { return Fuser(graph, device).run(); }

}  // namespace voxmill::runtime
