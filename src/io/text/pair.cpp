#include "io/text/pair.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <system_error>

#include "io/format.hpp"
#include "io/text/reader.hpp"

namespace voxmill::io::text {
namespace {

namespace fs = std::filesystem;

/// A longer file is not searched for the name of its data.
constexpr std::int64_t kMostOldBytes = 32 << 20;

fs::file_type type_at(const fs::path& path) {
  std::error_code ignored;
  return fs::symlink_status(path, ignored).type();
}

/// The text of a header, around the name of its data file.
struct Mention {
  std::string before;
  std::string after;
};

/// Nothing unless there is a header at `header` and `data` is its data file.
std::optional<Mention> find_mention(const fs::path& header, const fs::path& data) {
  if (type_at(header) != fs::file_type::regular) return std::nullopt;
  const os::InputFile file(header);
  if (file.size() > kMostOldBytes) return std::nullopt;
  std::string text(file.size(), '\0');
  file.read(0, std::as_writable_bytes(std::span(text)));
  for (const std::string_view line : split(text, "\r\n")) {
    const auto separator = line.find_first_of(":=");
    const std::string_view name = trimmed(line.substr(separator + 1));
    if (folded(line.substr(0, separator)).ends_with("datafile") &&
        fs::path(name).lexically_normal() == data.filename()) {
      const auto start = name.data() - text.data();
      return Mention{text.substr(0, start), text.substr(start + name.size())};
    }
  }
  return std::nullopt;
}

/// A name that a header cannot mistake for a pattern, a list or a further line.
std::string plain_name(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char letter) { return letter < ' ' || letter == '%'; }, '_');
  return name.starts_with(' ') || name.starts_with("LIST") ? "_" + name : name;
}

bool is_free_for(const fs::path& header, const fs::path& data) {
  const fs::file_type type = type_at(data);
  return type == fs::file_type::not_found ||
         (type == fs::file_type::regular && find_mention(header, data));
}

/// "a.raw" may be the data of "a.mhd" while "a.nhdr" is written, or the input itself. The name is
/// taken while the result lives, since one pipeline may write both headers.
std::shared_ptr<const fs::path> data_path(const fs::path& header, std::string_view extension) {
  static std::mutex mutex;
  static std::map<fs::path, std::weak_ptr<const fs::path>> taken;
  const std::lock_guard lock(mutex);
  std::erase_if(taken, [](const auto& each) { return each.second.expired(); });
  const std::string whole = header.filename();
  std::string stem = header.stem();
  for (int attempt = 1; attempt < 100; ++attempt) {
    auto data =
        std::make_shared<const fs::path>(header.parent_path() / plain_name(stem.append(extension)));
    if (is_free_for(header, *data) && taken.emplace(*data, data).second) return data;
    stem = attempt == 1 ? whole : fmt::format("{}.{}", whole, attempt);
  }
  os::cannot("write the data of", header, EEXIST);
}

class PairSink final : public graph::Sink {
 public:
  PairSink(fs::path header, std::shared_ptr<const fs::path> data,
           std::shared_ptr<graph::Sink> files)
      : header_(std::move(header)), data_(std::move(data)), files_(std::move(files)) {}

  std::optional<Shape> chunk() const override { return files_->chunk(); }
  bool is_sequential() const override { return files_->is_sequential(); }
  void write(const Box& box, const Buffer& pixels) override { files_->write(box, pixels); }

  // The data is renamed before the header. So that the old header never describes the new data, it
  // is first pointed at a second name for the old data.
  void finish() override {
    if (!is_free_for(header_, *data_)) os::cannot("write", *data_, EEXIST);
    std::random_device random;
    const std::string name = fmt::format("voxmill-{:08x}{:08x}.old", random(), random());
    const fs::path spare = data_->parent_path() / name;
    std::error_code unlinked;
    const std::optional<Mention> old = find_mention(header_, *data_);
    if (old) fs::create_hard_link(*data_, spare, unlinked);
    if (old && !unlinked) {
      try {
        const std::string text = old->before + name + old->after;
        os::OutputFile file(header_);
        file.append(std::as_bytes(std::span(text)));
        file.commit();
      } catch (const FileError&) {
        fs::remove(spare, unlinked);
        throw;
      }
    }
    files_->finish();
    if (old) fs::remove(spare, unlinked);
  }

 private:
  fs::path header_;
  std::shared_ptr<const fs::path> data_;
  std::shared_ptr<graph::Sink> files_;
};

}  // namespace

std::shared_ptr<graph::Sink> write_pair(const ImageInfo& info, Packing packing,
                                        const fs::path& path, std::string_view extension,
                                        const DetachedHeader& header) {
  std::error_code error;
  fs::path real = type_at(path) == fs::file_type::symlink ? fs::canonical(path, error)
                                                          : fs::absolute(path, error);
  if (error) os::cannot("write", path, error.value());
  // A fault of the path that the user gave is told in its name.
  const os::OutputFile is_writable(path);
  auto data = data_path(real, extension);
  const auto named = [header, name = data->filename().string()](std::int64_t bytes) {
    return header(name, bytes);
  };
  auto files =
      write_samples(info, {.packing = packing}, *data, {.header = named, .header_path = real});
  return std::make_shared<PairSink>(std::move(real), std::move(data), std::move(files));
}

}  // namespace voxmill::io::text
