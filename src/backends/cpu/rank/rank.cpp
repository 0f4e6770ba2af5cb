// Rank filters: the choice of a method.
#include "backends/cpu/passes.hpp"
#include "backends/cpu/rank/methods.hpp"

namespace voxmill::cpu {
namespace {

// A network's work grows with the window, and with the size of a key; that of the others hardly
// does.
bool suits_network(const pattern::Rank& rank, const Members& members) {
  const std::int64_t most_bytes = can_count(rank, members) ? 125 : members.is_box() ? 500 : 800;
  return members.count * size_of(rank.type) <= most_bytes;
}

}  // namespace

void run(const pattern::Rank& rank, const Pass& pass) {
  const Members members(rank);
  if (fits_registers(rank, members)) return rank_in_registers(rank, pass, members);
  if (suits_network(rank, members)) return rank_by_network(rank, pass, members);
  if (can_count(rank, members)) return rank_by_counting(rank, pass, members);
  rank_by_sorting(rank, pass, members);
}

}  // namespace voxmill::cpu
