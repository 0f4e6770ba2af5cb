#include "runtime/budget.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "core/job.hpp"
#include "runtime/choice.hpp"

namespace voxmill::runtime {
namespace {

// Asking what is free takes longer than filtering this much.
constexpr std::int64_t kTrifle = 16 << 20;

std::optional<std::int64_t> users_budget() {
  return Job::current() != nullptr ? Job::current()->memory : std::nullopt;
}

// What is kept under users' budgets. Never destroyed, since images may outlive it at exit.
std::atomic<std::int64_t>& kept_at(Place place) {
  static auto* const mutex = new std::mutex;
  static auto* const kept = new std::map<std::pair<Backend, int>, std::atomic<std::int64_t>>;
  const std::lock_guard lock(*mutex);
  return (*kept)[{place.backend, place.number}];
}

}  // namespace

std::int64_t budget_at(Place place) {
  if (const auto budget = users_budget()) return *budget;
  return device_at(place).free_memory() / 8 * 7;
}

Claim claim(Place place, std::int64_t bytes) {
  const std::optional<std::int64_t> budget = users_budget();
  if (!budget)
    return bytes <= kTrifle || bytes <= device_at(place).free_memory() / 2
               ? std::make_shared<char>()
               : nullptr;
  std::atomic<std::int64_t>& kept = kept_at(place);
  const bool has_room = (kept += bytes) <= kept_share(*budget);
  Claim held(&kept, [&kept, bytes](void* /*total*/) { kept -= bytes; });
  return has_room ? held : nullptr;
}

Buffer holding(Buffer buffer, Claim claim) {
  if (!claim) return buffer;
  const auto both =
      std::make_shared<std::pair<std::shared_ptr<void>, Claim>>(buffer.memory, std::move(claim));
  buffer.memory = {both, buffer.memory.get()};
  return buffer;
}

std::int64_t file_buffer_bytes() {
  constexpr std::int64_t kMost = 256 << 20;
  return std::clamp<std::int64_t>(budget_at({}) / 16, 64 << 10, kMost);
}

}  // namespace voxmill::runtime
