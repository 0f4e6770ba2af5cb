#pragma once

#include <span>
#include <vector>

#include "filters/windows.hpp"

namespace voxmill {

/// The eigenvalues, greatest first, of a symmetric matrix of one to three rows, given as its upper
/// triangle row by row. Each is right to a few roundings of the largest in size, however close.
std::vector<expr::Value> eigenvalues_of(std::span<const expr::Value> triangle);

/// Refuses a scope with fewer than `least` axes, or more than three.
void check_matrix_axes(const Scope& scope, std::size_t least);

}  // namespace voxmill
