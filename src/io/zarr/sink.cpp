#include "io/zarr/sink.hpp"

#include <fmt/format.h>

#include "filters/declare.hpp"
#include "io/zarr/array_sink.hpp"
#include "io/zarr/labels.hpp"
#include "io/zarr/target.hpp"

namespace voxmill::io::zarr {
namespace {

OmeVersion choose_version(const ImageInfo& info, const fs::path& path,
                          const WriteOptions& options) {
  // The labels of a store that is replaced stay, in their version of Zarr.
  const bool keeps_v2 = node_file(path / "labels") == path / "labels" / ".zgroup";
  const bool needs_affine = is_turned(info) && is_sheared(info);
  const OmeVersion version = options.version.value_or(needs_affine ? OmeVersion::v0_6
                                                      : keeps_v2   ? OmeVersion::v0_4
                                                                   : OmeVersion::v0_5);
  if (version == OmeVersion::v0_6 || !is_turned(info)) return version;
  if (needs_affine) {
    refuse_to_hold(info, path, fmt::format("a shear in version {}", name_of(version)),
                   "give version 0.6");
  }
  // Few programs open 0.6, so a mere rotation is not reason enough to choose it.
  warn(
      fmt::format("write: only Voxmill reads a rotation from OME-Zarr {}; for other programs give "
                  "version 0.6, or write {}",
                  name_of(version), holders(info, find_format(path))));
  return version;
}

enum class Role : std::uint8_t { alone, host, guest };

class StoreSink final : public graph::Sink {
 public:
  StoreSink(ImageInfo info, const fs::path& given, WriteOptions options, Role role,
            const fs::path& work = {}) {
    const fs::path path = without_slash(given);
    place_ = LabelPlace::at(path);
    if (!place_ && !has_extension(path, ".zarr")) {
      refuse("write", "path", os::in_quotes(path),
             "a whole store, whose name ends in .zarr, or a name in the folder \"labels\" of an "
             "existing image");
    }
    const std::vector<Shape> shapes = place_ ? place_->fit(info, options) : level_shapes(info);
    version_ = choose_version(info, path, options);
    const Pyramid pyramid = plan_pyramid(info, options, shapes);
    info_ = info;
    level_count_ = pyramid.levels.size();
    if (role != Role::alone && level_count_ > 1) {
      refuse("write", "levels", std::to_string(level_count_), "1 where a cluster writes");
    }
    const AxisOrder axes = place_ ? place_->in_order(stored_axes(info)) : stored_axes(info);
    const Packing packing(info, axes, options, version_);
    Json attributes = image_attributes(pyramid, axes, version_);
    if (place_) place_->link(attributes, version_);
    describe_group(packing.format, attributes, {}, documents_);

    folder_ = std::make_unique<os::OutputFolder>(path, work);
    if (role != Role::guest) kept_entries();
    std::vector<std::shared_ptr<graph::Sink>> arrays;
    for (const ImageInfo& level : pyramid.levels) {
      const std::string name = std::to_string(arrays.size());
      packing.describe(level.shape, name, documents_);
      arrays.push_back(array_sink(*folder_, name, packing, level.shape, role != Role::alone));
    }
    levels_ = pyramid_sink(pyramid, std::move(arrays));
  }

  fs::path share() { return folder_->share(); }

  std::optional<Shape> chunk() const override { return levels_->chunk(); }
  void write(const Box& box, const Buffer& pixels) override { levels_->write(box, pixels); }

  // The metadata comes last, so that what a killed run leaves cannot be taken for an image.
  void finish() override {
    levels_->finish();
    for (const auto& [name, document] : documents_) {
      const std::string text = text_of(document);
      folder_->write(name, std::as_bytes(std::span(text)));
    }
    for (const std::string& name : kept_entries()) folder_->keep(name);
    folder_->commit();
    if (place_) place_->announce(documents_, version_);
  }

 private:
  std::vector<std::string> kept_entries() const {
    return entries_to_keep(folder_->target(), info_, level_count_, version_);
  }

  /// Null for a store of its own.
  std::unique_ptr<LabelPlace> place_;
  OmeVersion version_;
  ImageInfo info_;
  std::size_t level_count_;
  Documents documents_;
  std::unique_ptr<os::OutputFolder> folder_;
  std::shared_ptr<graph::Sink> levels_;
};

}  // namespace

std::shared_ptr<graph::Sink> create_store(const ImageInfo& info, const fs::path& path,
                                          const WriteOptions& options) {
  return std::make_shared<StoreSink>(info, path, options, Role::alone);
}

SharedStore share_store(const ImageInfo& info, const fs::path& path, const WriteOptions& options,
                        const fs::path& work) {
  const auto sink = std::make_shared<StoreSink>(info, path, options,
                                                work.empty() ? Role::host : Role::guest, work);
  return {sink, work.empty() ? sink->share() : work};
}

}  // namespace voxmill::io::zarr
