#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "backends/shared/members.hpp"
#include "core/key.hpp"

namespace voxmill {

/// What `make` gives for a window and the few other things that it depends on. Recent results are
/// kept, since a network takes longer to build than a small image takes to filter.
template <class Make, class... Others>
auto recent(const Make& make, const Members& members, const Others&... others) {
  using Result = const decltype(make());
  constexpr std::size_t kMost = 32;
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<Result>> kept;

  std::string key(members.mask.begin(), members.mask.end());
  append_bytes(key, members.shape, others...);
  const std::lock_guard lock(mutex);
  if (const auto known = kept.find(key); known != kept.end()) return known->second;
  if (kept.size() == kMost) kept.clear();
  return kept.emplace(std::move(key), std::make_shared<Result>(make())).first->second;
}

}  // namespace voxmill
