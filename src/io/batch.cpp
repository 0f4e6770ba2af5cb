#include "voxmill/io/batch.hpp"

#include <algorithm>
#include <utility>

#include "voxmill/runtime/compute.hpp"

namespace voxmill {
namespace {

thread_local WriteBatch* current = nullptr;

void write_all(std::vector<WriteBatch::Job> jobs, std::span<const Image> others) {
  std::vector<Output> outputs;
  outputs.reserve(jobs.size() + others.size());
  for (WriteBatch::Job& job : jobs)
    outputs.push_back({job.draw ? job.draw() : job.image, std::move(job.sink)});
  for (const Image& image : others) outputs.push_back({image});
  compute_into(outputs);
}

}  // namespace

std::filesystem::path resolved(const std::filesystem::path& path) {
  std::error_code ignored;
  const auto whole = weakly_canonical(absolute(path, ignored), ignored);
  if (whole.empty()) return path;
  return whole.has_filename() ? whole : whole.parent_path();
}

WriteBatch::WriteBatch() : outer_(std::exchange(current, this)) {}

WriteBatch::~WriteBatch() { current = outer_; }

void WriteBatch::submit(Job job) {
  if (current != nullptr) {
    current->jobs_.push_back(std::move(job));
  } else {
    write_all({std::move(job)}, {});
  }
}

bool WriteBatch::writes(const std::filesystem::path& path) const {
  // A path may lead into a store.
  const std::string read = resolved(path) / "";
  return std::ranges::any_of(
      jobs_, [&](const Job& job) { return read.starts_with((resolved(job.path) / "").string()); });
}

std::string WriteBatch::explain(std::span<const Image> others) const {
  std::vector<Output> outputs;
  outputs.reserve(jobs_.size() + others.size());
  for (const Job& job : jobs_) outputs.push_back({job.image, job.draw ? nullptr : job.sink});
  for (const Image& image : others) outputs.push_back({image});
  return voxmill::explain(outputs);
}

void WriteBatch::run(std::span<const Image> others) { write_all(std::exchange(jobs_, {}), others); }

}  // namespace voxmill
