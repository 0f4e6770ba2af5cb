#include "voxmill/io/batch.hpp"

#include <algorithm>
#include <utility>

#include "voxmill/runtime/compute.hpp"

namespace voxmill {
namespace {

thread_local WriteBatch* current = nullptr;

// Empty where the path cannot be followed, which opening it will report.
std::filesystem::path resolved(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
}

}  // namespace

WriteBatch::WriteBatch() : outer_(std::exchange(current, this)) {}

WriteBatch::~WriteBatch() { current = outer_; }

void WriteBatch::submit(Job job) {
  if (current != nullptr) {
    current->jobs_.push_back(std::move(job));
  } else {
    job.save(job.images);
  }
}

bool WriteBatch::writes(const std::filesystem::path& path) const {
  return std::ranges::any_of(jobs_,
                             [&](const Job& job) { return resolved(job.path) == resolved(path); });
}

std::vector<Image> WriteBatch::images() const {
  std::vector<Image> all;
  for (const Job& job : jobs_) all.insert(all.end(), job.images.begin(), job.images.end());
  return all;
}

std::vector<Image> WriteBatch::run(std::span<const Image> others) {
  std::vector<Image> wanted = images();
  wanted.insert(wanted.end(), others.begin(), others.end());
  const std::vector<Image> computed = compute(wanted);

  std::span<const Image> rest = computed;
  for (const Job& job : std::exchange(jobs_, {})) {
    job.save(rest.first(job.images.size()));
    rest = rest.subspan(job.images.size());
  }
  return {rest.begin(), rest.end()};
}

}  // namespace voxmill
