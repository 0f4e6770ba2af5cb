#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <vector>

#include "voxmill/graph/image.hpp"

namespace voxmill {

/// While one lives, `write` and `preview` on its thread only check their arguments and join a
/// queue. Every fault that can be foreseen then comes before any work, and what the files share is
/// computed once. Without `run`, nothing is written.
class WriteBatch {
 public:
  /// A file to be made from some images.
  struct Job {
    std::filesystem::path path;
    std::vector<Image> images;
    /// Receives `images`, or computed copies of them.
    std::function<void(std::span<const Image>)> save;
  };

  WriteBatch();
  ~WriteBatch();
  WriteBatch(const WriteBatch&) = delete;
  WriteBatch& operator=(const WriteBatch&) = delete;

  /// Queues `job` in this thread's batch or, if there is none, runs it.
  static void submit(Job job);

  /// Whether a queued job will write this file.
  bool writes(const std::filesystem::path& path) const;
  /// What the queued jobs need.
  std::vector<Image> images() const;

  /// Computes `images()` together with `others`, writes the files and returns the computed
  /// `others`.
  std::vector<Image> run(std::span<const Image> others = {});

 private:
  WriteBatch* outer_;
  std::vector<Job> jobs_;
};

}  // namespace voxmill
