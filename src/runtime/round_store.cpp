#include "runtime/round_store.hpp"

#include <algorithm>
#include <set>

#include "backends/cpu/cpu.hpp"
#include "core/copy.hpp"
#include "core/job.hpp"
#include "graph/traits.hpp"

namespace voxmill::runtime {
namespace {

// How often a block advances in a phase, as far as the progress is concerned.
constexpr std::int64_t kUsualTurns = 3;
constexpr int kMostFiles = 16;

std::int64_t rims_of(std::int64_t block, bool version) { return 2 * block + (version ? 1 : 0); }

}  // namespace

/// The blocks that are to advance. A round takes them in order, forwards and backwards by turns.
/// Unless they go in step, a block that is woken ahead of the round joins it, so that one round can
/// carry a change across the frame.
class RoundStore::Agenda {
 public:
  Agenda(std::int64_t count, bool in_step) : in_step_(in_step) {
    for (std::int64_t block = 0; block < count; ++block) later_.insert(later_.end(), block);
  }

  /// False if all have settled.
  bool begin_round() {
    now_ = std::exchange(later_, {});
    is_forward_ = !is_forward_;
    return !now_.empty();
  }

  std::optional<std::int64_t> next() {
    const std::lock_guard lock(mutex_);
    if (now_.empty()) return std::nullopt;
    return last_ = now_.extract(is_forward_ ? now_.begin() : std::prev(now_.end())).value();
  }

  void wake(const std::vector<std::int64_t>& blocks) {
    const std::lock_guard lock(mutex_);
    for (const std::int64_t block : blocks) {
      const bool is_ahead = is_forward_ ? block > last_ : block < last_;
      (is_ahead && !in_step_ ? now_ : later_).insert(block);
    }
  }

  void renew_rims(std::int64_t block) {
    const std::lock_guard lock(mutex_);
    renewed_.push_back(block);
  }
  std::vector<std::int64_t> take_renewed() { return std::exchange(renewed_, {}); }

 private:
  bool in_step_;
  bool is_forward_ = false;
  std::mutex mutex_;
  std::set<std::int64_t> now_;
  std::set<std::int64_t> later_;
  std::int64_t last_ = 0;
  std::vector<std::int64_t> renewed_;
};

// Nothing else runs beside the rounds, so they may take all the room that is left. Rims are read in
// many small parts, and gain the most from memory.
RoundStore::RoundStore(Rounds rounds)
    : rounds_(std::move(rounds)),
      layers_(std::make_unique<Shelf>(0.75, std::min(cpu::thread_count(), kMostFiles))),
      rims_(std::make_unique<Shelf>(1, std::min(cpu::thread_count(), kMostFiles))) {}

std::string RoundStore::describe() const {
  Index rim = rounds_.terms().rim;
  for (const Axis axis : kAllAxes) {
    if (rounds_.frame_shape()[axis] == rounds_.block_shape()[axis]) rim[axis] = 0;
  }
  return "rounds until their rims settle, " + pattern::describe_reach(rim);
}

std::int64_t RoundStore::place_of(std::int64_t block, std::size_t layer) const {
  return block * std::ssize(rounds_.terms().layers) + static_cast<std::int64_t>(layer);
}

Arrays RoundStore::layers_of(std::int64_t block) const {
  Arrays layers(rounds_.terms().layers.size());
  for (std::size_t k = 0; k < layers.size(); ++k) layers[k] = layers_->get(place_of(block, k), 0);
  return layers;
}

void RoundStore::add(std::int64_t block, Arrays loaded) {
  put(block, rounds_.begin(block, std::move(loaded)));
}

void RoundStore::put(std::int64_t block, const Rounds::State& state) {
  for (std::size_t k = 0; k < state.layers.size(); ++k)
    layers_->put(place_of(block, k), {state.layers[k]});
  rims_->put(rims_of(block, false), state.rims);
}

void RoundStore::settle() {
  voxels_ = Portion::take();
  versions_.assign(rounds_.count(), false);
  for (int phase = 0; phase < rounds_.terms().phases; ++phase) run_phase(phase);
  const Span span("merge");
  const Portion rest(voxels_);
  in_parallel(rounds_.count(), [&](std::int64_t block) { finish(block); });
  layers_.reset();
  rims_.reset();
}

void RoundStore::run_phase(int phase) {
  Agenda agenda(rounds_.count(), rounds_.terms().in_step);
  for (bool is_first = true; agenda.begin_round(); is_first = false) {
    const Span span("round");
    in_parallel(std::min<std::int64_t>(cpu::thread_count(), rounds_.count()), [&](std::int64_t) {
      while (const std::optional<std::int64_t> block = agenda.next())
        advance(*block, {phase, is_first}, agenda);
    });
    for (const std::int64_t block : agenda.take_renewed()) {
      rims_->erase(rims_of(block, versions_[block]));
      versions_[block].flip();
    }
  }
}

void RoundStore::advance(std::int64_t block, Rounds::Turn turn, Agenda& agenda) {
  stop_if_cancelled();
  const Span span("advance");
  Arrays given;
  for (const std::int64_t giver : rounds_.near(block)) {
    given.push_back(rims_->get(rims_of(giver, versions_[giver]), rounds_.rim_number(giver, block)));
  }
  const Rounds::State before{layers_of(block), rims_->get(rims_of(block, versions_[block]))};
  Rounds::State state = before;
  const std::vector<std::int64_t> woken = rounds_.advance(block, turn, given, state);
  for (std::size_t k = 0; k < state.layers.size(); ++k) {
    if (state.layers[k].memory != before.layers[k].memory)
      layers_->put(place_of(block, k), {state.layers[k]});
  }
  if (std::ssize(woken) > std::ranges::count(woken, block)) {
    const bool waits = rounds_.terms().in_step;
    rims_->put(rims_of(block, versions_[block] != waits), state.rims);
    if (waits) agenda.renew_rims(block);
  }
  agenda.wake(woken);

  // Nothing tells how many turns are left, so each takes a share of what is left of the progress.
  std::int64_t left = voxels_;
  const std::int64_t share = left / (kUsualTurns * rounds_.terms().phases * rounds_.count());
  const Portion done(voxels_.compare_exchange_strong(left, left - share) ? share : 0);
}

void RoundStore::finish(std::int64_t block) {
  const Arrays sheets = rounds_.finish(block, layers_of(block));
  for (std::int64_t place = place_of(block, 0); place < place_of(block + 1, 0); ++place)
    layers_->erase(place);
  rims_->erase(rims_of(block, versions_[block]));
  results_.put(block, sheets);
}

Buffer RoundStore::read(const Box& box) const {
  return rounds_.read(box, [&](std::int64_t block, const Index& start, const Buffer& room) {
    rounds_.serve(
        block, [&](std::size_t sheet) { return results_.get(block, sheet); }, start, room);
    return true;
  });
}

}  // namespace voxmill::runtime
