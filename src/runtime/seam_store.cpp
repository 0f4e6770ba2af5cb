#include "runtime/seam_store.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/copy.hpp"
#include "core/job.hpp"
#include "runtime/budget.hpp"
#include "runtime/settings.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::runtime {
namespace {

// A merge takes about this many times the bytes of its summaries, and may always take so little.
constexpr std::int64_t kMergeFactor = 3;
constexpr std::int64_t kSlightMerge = 64 << 20;

}  // namespace

void SeamStore::add(std::int64_t block, Arrays loaded) {
  digests_.put(block, seams_.digest(block, loaded[0]));
}

void SeamStore::settle() {
  const Span span("merge");
  const std::int64_t most = std::max(work_share(budget_at({})), kSlightMerge) / kMergeFactor;
  for (std::int64_t first = 0; first < seams_.count(); first += seams_.in_a_frame()) {
    std::vector<Arrays> summaries(seams_.in_a_frame());
    std::atomic<std::int64_t> bytes = 0;
    in_parallel(std::ssize(summaries), [&](std::int64_t k) {
      Arrays summary =
          seams_.summarise(first + k, [&](std::int64_t block) { return digests_.get(block); });
      for (const Buffer& array : summary) bytes += array.bytes();
      if (bytes <= most) summaries[k] = std::move(summary);
    });
    if (bytes > most) {
      throw MemoryError(fmt::format(
          "memory is {}, which is too small to merge the objects that cross between {} blocks; {} "
          "would do",
          bytes_text(budget_at({})), summaries.size(), bytes_text(2 * kMergeFactor * bytes)));
    }
    std::int64_t block = first;
    for (Arrays& patch : seams_.merge(std::move(summaries)))
      patches_.put(block++, std::exchange(patch, {}));
  }
}

Buffer SeamStore::read(const Box& box) const {
  return seams_.read(box, [&](std::int64_t block, const Index& start, const Buffer& room) {
    seams_.serve(block, digests_.get(block), patches_.get(block), start, room);
    return true;
  });
}

}  // namespace voxmill::runtime
