// Runs a routine over blocks of a row. Each thread has its own.
#pragma once

#include <span>
#include <vector>

#include "backends/cpu/routine.hpp"
#include "backends/cpu/workers.hpp"

namespace voxmill::cpu {

/// What kind of memory a result goes to.
enum class Target : std::uint8_t {
  padded,   ///< May be written to the end of a group.
  exact,    ///< Nothing past the end may change.
  streamed  ///< The same, and it is not read soon.
};

class Interpreter {
 public:
  explicit Interpreter(const Routine& routine);

  /// Evaluates at most `routine.block` samples, for `output` to give.
  void evaluate(const Row& row, Run run);
  const std::byte* output(std::size_t number) const {
    return values_[routine_.program.outputs[number]].data;
  }

  /// Writes the only output for a run of any length. `results` are the pattern's for that run, each
  /// readable to the end of a group.
  void write(const Row& row, Run run, std::byte* to, Target target,
             std::span<std::byte* const> results = {});

  void announce(const Row& row, Run run, Lookahead& lookahead) const;

 private:
  void run_uniform(const Routine::Stage& stage, const Row& row);
  /// Whether this is the run of the last call, one row further down.
  bool moves_down(const Row& row, Run run);
  void fetch(const Row& row, Run run);
  void count_up(std::int32_t index, Run run);
  /// Whether the last step can write there itself.
  bool computes_into(const std::byte* to, std::int64_t count, Target target) const;

  const Routine& routine_;
  std::int64_t output_size_;
  Scratch scratch_;
  std::vector<Operand> values_;
  /// Each fetch's memory for gathering, and where the last fetch was.
  std::vector<std::byte*> spares_;
  Row last_row_{};
  Run last_run_;
};

}  // namespace voxmill::cpu
