#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "voxmill/graph/image.hpp"
#include "voxmill/graph/io.hpp"

namespace voxmill {

/// Absolute, after symbolic links and with no slash at its end, so that one file has one path. A
/// path that cannot be followed stays as it is.
std::filesystem::path resolved(const std::filesystem::path& path);

/// While one lives, `write` and `preview` on its thread only check their arguments and join a
/// queue. Every fault that can be foreseen then comes before any work, and what the files share is
/// computed once. Without `run`, nothing is written.
class WriteBatch {
 public:
  /// A file to be made.
  struct Job {
    std::filesystem::path path;
    std::shared_ptr<graph::Sink> sink;
    Image image;
    /// If there is one, the sink gets what this makes from parts of `image`.
    std::function<Image()> draw;
  };

  WriteBatch();
  ~WriteBatch();
  WriteBatch(const WriteBatch&) = delete;
  WriteBatch& operator=(const WriteBatch&) = delete;

  /// Queues `job` in this thread's batch or, if there is none, runs it.
  static void submit(Job job);

  /// Whether a queued job will write this file.
  bool writes(const std::filesystem::path& path) const;
  /// What `run` would do.
  std::string explain(std::span<const Image> others = {}) const;
  /// Writes the files and, in the same sweeps, computes `others`, which keep their pixels.
  void run(std::span<const Image> others = {});

 private:
  WriteBatch* outer_;
  std::vector<Job> jobs_;
};

}  // namespace voxmill
