#include "core/witness.hpp"

#include <utility>

namespace voxmill::os {
namespace {

thread_local Identity* current = nullptr;

}  // namespace

Witness::Witness(Identity& identity) : outer_(std::exchange(current, &identity)) {}

Witness::~Witness() { current = outer_; }

Identity* Witness::identity() { return current; }

}  // namespace voxmill::os
