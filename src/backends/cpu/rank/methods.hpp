// The ways to find a rank, from small windows to large ones.
#pragma once

#include "backends/device.hpp"
#include "backends/shared/members.hpp"

namespace voxmill::cpu {

/// Whether it is the median of a box of 3x3, 5x5 or 3x3x3.
bool fits_registers(const pattern::Rank& rank, const Members& members);
void rank_in_registers(const pattern::Rank& rank, const Pass& pass, const Members& members);

void rank_by_network(const pattern::Rank& rank, const Pass& pass, const Members& members);

/// Whether it is a box of bytes that 16 bits can count.
bool can_count(const pattern::Rank& rank, const Members& members);
void rank_by_counting(const pattern::Rank& rank, const Pass& pass, const Members& members);

void rank_by_sorting(const pattern::Rank& rank, const Pass& pass, const Members& members);

}  // namespace voxmill::cpu
