// From the codecs that an array's metadata lists to the stages that decode its chunks.
#pragma once

#include <string>
#include <vector>

#include "io/zarr/codecs.hpp"
#include "io/zarr/node.hpp"

namespace voxmill::io::zarr {

/// A type of samples as they are stored.
struct Stored {
  PixelType type = PixelType::uint8;
  /// Whether `type` is float32 for what is float16.
  bool is_half = false;
  bool is_big_endian = false;
};

/// After a name such as "uint16", or NumPy's code, such as "<u2".
Stored stored_type(const Node& array, const Json& name);

/// NumPy's letter and size, such as "u2".
std::string type_code(PixelType type);

/// Takes the codecs in the order in which they were applied. Refuses by name what it cannot undo.
class Chain {
 public:
  /// `array` outlives this.
  Chain(const Node& array, Stored samples) : array_(array), samples_(samples) {}

  /// `name` is that of Zarr v3 or of numcodecs.
  void add(const Json& name, const Json& settings);
  /// From here on the samples are bytes.
  void serialize(bool is_big_endian);
  std::vector<Stage> finish() &&;

 private:
  bool add_sample_filter(const std::string& name, const Json& settings);
  Stage byte_stage(const std::string& name, const Json& given, const Json& settings) const;

  const Node& array_;
  Stored samples_;
  bool has_bytes_ = false;
  std::vector<Stage> stages_;
};

}  // namespace voxmill::io::zarr
