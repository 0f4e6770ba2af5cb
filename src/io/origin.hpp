// Where the pixels of a file's image come from, so that another process can open them again.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "core/witness.hpp"
#include "voxmill/graph/io.hpp"
#include "voxmill/io/files.hpp"

namespace voxmill::io {

struct Origin {
  /// Absolute.
  std::filesystem::path path;
  /// What the user gave, since some files cannot be opened without.
  ReadOptions options;
  os::Identity identity;
};

/// A format's source. Its file errors begin with "read".
class FileSource final : public graph::Source {
 public:
  explicit FileSource(std::shared_ptr<const graph::Source> source) : source_(std::move(source)) {}

  std::optional<Shape> chunk() const override { return source_->chunk(); }
  Buffer read(const Box& box) const override;
  /// Whether the first read, however small, decodes the whole file.
  bool is_decoded_whole() const;

  /// Set by `read`, before anybody else has the image.
  mutable Origin origin;

 private:
  std::shared_ptr<const graph::Source> source_;
};

/// The source once more. Throws `FileError` if the file is no longer the same.
std::shared_ptr<const FileSource> reopen(const Origin& origin, PixelType type, const Shape& shape);

}  // namespace voxmill::io
