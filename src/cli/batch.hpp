// One pipeline for each of many inputs: which they are, and what each reads and writes.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/inputs.hpp"
#include "cli/parse.hpp"

namespace voxmill::cli {

class Batch {
 public:
  /// Whether a pipeline begins with "batch", reads several files, or has `kName` in a path.
  static bool is_meant(std::span<const std::string> words);

  /// Finds the inputs. Refuses them if two would write one file, or one a file that another reads.
  explicit Batch(std::span<const std::string> words);

  const std::vector<Input>& inputs() const { return inputs_; }
  /// The input's pipeline. Makes the folders that it writes to.
  std::vector<Call> prepare(const Input& input) const;
  /// Each input's name and paths.
  std::string explain() const;

 private:
  std::vector<Call> calls_for(const Input& input) const;
  void refuse_clashes() const;

  std::vector<Call> calls_;
  std::vector<Input> inputs_;
  /// Which of the pipeline's paths is the input.
  std::size_t leader_ = 0;
};

}  // namespace voxmill::cli
