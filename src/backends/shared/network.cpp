#include "backends/shared/network.hpp"

#include <algorithm>
#include <iterator>
#include <map>

#include "core/grid.hpp"

namespace voxmill {
namespace {

using Kind = Network::Step::Kind;
/// Numbers of values that are in ascending order, or of keys in raster order.
using List = std::vector<std::int32_t>;

int operand_count(Kind kind) { return kind == Kind::key ? 0 : kind == Kind::result ? 1 : 2; }

List every_other(const List& list, std::size_t first) {
  List half;
  half.reserve(list.size() / 2 + 1);
  for (std::size_t i = first; i < list.size(); i += 2) half.push_back(list[i]);
  return half;
}

class Builder {
 public:
  Builder(Network& network, const Members& members, std::int64_t rank)
      : network_(network), members_(members), rank_(rank) {}

  /// `known` are the keys that all windows of a larger group share. Of those, `candidates` may be
  /// an answer and `dropped` are too low.
  void select(const Box& outputs, const List& known, List candidates, std::int64_t dropped) {
    const List shared = shared_keys(outputs);
    List added;
    std::ranges::set_difference(shared, known, std::back_inserter(added));
    if (!added.empty()) candidates = merged(candidates, sorted(added));

    const std::int64_t unseen = members_.count - std::ssize(shared);
    const std::int64_t too_low = std::max<std::int64_t>(rank_ - dropped - unseen, 0);
    candidates.resize(std::min(std::ssize(candidates), rank_ - dropped + 1));
    candidates.erase(candidates.begin(), candidates.begin() + too_low);

    const auto axis = std::ranges::max(kAllAxes, {}, [&](Axis a) { return outputs.shape[a]; });
    if (outputs.shape[axis] == 1) {
      add(Kind::result, candidates[0], static_cast<std::int32_t>(network_.results.size()));
      return network_.results.push_back(outputs.start);
    }
    Box half = outputs;
    half.shape[axis] /= 2;
    select(half, shared, candidates, dropped + too_low);
    half.start[axis] = half.end(axis);
    half.shape[axis] = outputs.end(axis) - half.start[axis];
    select(half, shared, candidates, dropped + too_low);
  }

 private:
  std::int32_t add(Kind kind, std::int32_t a, std::int32_t b = 0) {
    network_.steps.push_back({kind, a, b});
    return static_cast<std::int32_t>(network_.steps.size()) - 1;
  }

  List shared_keys(const Box& outputs) const {
    List shared;
    for (std::int32_t key = 0; key < std::ssize(network_.keys); ++key) {
      bool is_shared = true;
      each_index(outputs.shape, [&](Index at) {
        if (!is_shared) return;
        for (const Axis a : kAllAxes) at[a] = network_.keys[key][a] - outputs.start[a] - at[a];
        is_shared = members_.has(at);
      });
      if (is_shared) shared.push_back(key);
    }
    return shared;
  }

  /// Batcher's odd-even merge.
  List merged(const List& a, const List& b) {
    if (a.empty() || b.empty()) return a.empty() ? b : a;
    if (a.size() + b.size() == 2)
      return {add(Kind::lower, a[0], b[0]), add(Kind::higher, a[0], b[0])};
    const List even = merged(every_other(a, 0), every_other(b, 0));
    const List odd = merged(every_other(a, 1), every_other(b, 1));
    List all{even[0]};
    for (std::size_t i = 0; i < odd.size() || i + 1 < even.size(); ++i) {
      if (i < odd.size() && i + 1 < even.size()) {
        all.push_back(add(Kind::lower, odd[i], even[i + 1]));
        all.push_back(add(Kind::higher, odd[i], even[i + 1]));
      } else {
        all.push_back(i < odd.size() ? odd[i] : even[i + 1]);
      }
    }
    return all;
  }

  /// Halves `keys` between planes or rows, whose parts other windows need sorted too.
  List sorted(const List& keys) {
    if (const auto known = sorted_.find(keys); known != sorted_.end()) return known->second;
    if (keys.size() == 1) return sorted_[keys] = {add(Kind::key, keys[0])};
    const Index& front = network_.keys[keys.front()];
    const Index& back = network_.keys[keys.back()];
    const auto axis = std::ranges::mismatch(front, back).in1 - front.begin();
    const auto middle = std::ranges::find_if(keys, [&](std::int32_t key) {
      return 2 * network_.keys[key][axis] > front[axis] + back[axis];
    });
    const List low = sorted({keys.begin(), middle});
    const List high = sorted({middle, keys.end()});
    return sorted_[keys] = merged(low, high);
  }

  Network& network_;
  const Members& members_;
  std::int64_t rank_;
  std::map<List, List> sorted_;
};

// Keeps the steps that a result depends on.
void prune(std::vector<Network::Step>& steps) {
  std::vector<bool> is_needed(steps.size());
  for (std::size_t k = steps.size(); k-- > 0;) {
    if (steps[k].kind == Kind::result) is_needed[k] = true;
    if (!is_needed[k]) continue;
    if (operand_count(steps[k].kind) > 0) is_needed[steps[k].a] = true;
    if (operand_count(steps[k].kind) > 1) is_needed[steps[k].b] = true;
  }
  List numbers(steps.size());
  std::int32_t kept = 0;
  for (std::size_t k = 0; k < steps.size(); ++k) {
    if (!is_needed[k]) continue;
    Network::Step step = steps[k];
    if (operand_count(step.kind) > 0) step.a = numbers[step.a];
    if (operand_count(step.kind) > 1) step.b = numbers[step.b];
    numbers[k] = kept;
    steps[kept++] = step;
  }
  steps.resize(kept);
}

}  // namespace

Network::Network(const Members& members, std::int64_t rank, const Shape& outputs) : group(outputs) {
  each_index(members.shape, [&](const Index& member) {
    if (!members.has(member)) return;
    each_index(group, [&](Index at) {
      for (const Axis axis : kAllAxes) at[axis] += member[axis];
      keys.push_back(at);
    });
  });
  std::sort(keys.begin(), keys.end());
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  Builder(*this, members, rank).select({{}, group}, {}, {}, 0);
  prune(steps);
}

std::vector<std::int32_t> Network::last_reads() const {
  List last(steps.size());
  for (std::int32_t k = 0; k < std::ssize(steps); ++k) {
    last[k] = k;
    if (operand_count(steps[k].kind) > 0) last[steps[k].a] = k;
    if (operand_count(steps[k].kind) > 1) last[steps[k].b] = k;
  }
  return last;
}

std::int64_t Network::most_held() const {
  std::vector<std::int64_t> ending(steps.size());
  for (const std::int32_t last : last_reads()) ++ending[last];
  std::int64_t held = 0;
  std::int64_t most = 0;
  for (const std::int64_t count : ending) most = std::max(most, held += 1 - count);
  return most;
}

}  // namespace voxmill
