#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/parse.hpp"
#include "voxmill/io/batch.hpp"

namespace voxmill::cli {

/// Each step takes the image of the one before. One that writes or prints passes its input on.
class Pipeline {
 public:
  /// Builds the whole graph and checks every argument and output. Reads no pixels.
  explicit Pipeline(std::span<const Call> calls);

  /// The passes that `run` would make.
  std::string explain() const;
  /// Writes the files, and returns what there is to print.
  std::string run();

 private:
  void add(const Call& call);
  std::vector<Argument> arguments_of(const Call& call);
  Argument operands_of(const Call& call, const Parameter& parameter);
  Argument argument_of(const Parameter& parameter, const std::string& text);
  Image open(const std::string& path);
  std::vector<Image> printed_images() const;

  WriteBatch batch_;
  /// A file that several steps name is decoded once.
  std::map<std::string, Image> opened_;
  std::optional<Image> image_;
  /// A field without a name is a bare value.
  Record printed_;
  /// The last step, unless its image has been written or printed from.
  const Step* unused_ = nullptr;
};

}  // namespace voxmill::cli
