#pragma once

#include <atomic>

#include "runtime/block_store.hpp"
#include "runtime/rounds.hpp"
#include "runtime/shelf.hpp"

namespace voxmill::runtime {

/// Keeps each block's state while the rounds last, and only its result afterwards.
class RoundStore final : public BlockStore {
 public:
  explicit RoundStore(Rounds rounds);

  const Blocks& blocks() const override { return rounds_; }
  std::string describe() const override;
  void add(std::int64_t block, Arrays loaded) override;
  /// The same for a block that was begun elsewhere.
  void put(std::int64_t block, const Rounds::State& state);
  void settle() override;
  Buffer read(const Box& box) const override;
  Arrays sheets(std::int64_t block) const { return results_.get(block); }

 private:
  class Agenda;

  std::int64_t place_of(std::int64_t block, std::size_t layer) const;
  Arrays layers_of(std::int64_t block) const;
  void run_phase(int phase);
  void advance(std::int64_t block, Rounds::Turn turn, Agenda& agenda);
  void finish(std::int64_t block);

  Rounds rounds_;
  std::unique_ptr<Shelf> layers_;
  /// In two versions.
  std::unique_ptr<Shelf> rims_;
  Shelf results_{1.0 / 3};
  /// The version of each block's rims that this round reads.
  std::vector<bool> versions_;
  /// Progress that is yet to be reported.
  std::atomic<std::int64_t> voxels_ = 0;
};

}  // namespace voxmill::runtime
