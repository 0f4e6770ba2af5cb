#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "cli/levels.hpp"
#include "cli/parse.hpp"
#include "cli/report.hpp"
#include "cli/table.hpp"
#include "voxmill/io/batch.hpp"

namespace voxmill::cli {

/// Whether the path stands for video that comes or goes a frame at a time.
bool is_video_pipe(const std::string& path);

/// Each step takes the image of the one before. One that writes, prints or gives a table
/// passes its input on.
class Pipeline {
 public:
  /// Builds the whole graph and checks every argument and output. Reads no pixels. For a stream,
  /// `frame` is what the first step reads. `admit` is shown that step's image before others follow.
  explicit Pipeline(std::span<const Call> calls, const std::optional<Video>& frame = {},
                    const std::function<void(const Image&)>& admit = {});

  void refuse_unused() const;
  /// What a stream writes, and to which paths. Other pipelines write theirs in `run`.
  const std::vector<std::pair<std::string, Video>>& videos() const { return videos_; }
  /// A field without a name is a bare value.
  const Record& printed() const { return printed_; }
  /// The images of `videos` and `printed`, and then any that is unused.
  std::vector<Image> results() const;

  /// The passes that `run` would make.
  std::string explain() const;
  /// Writes the files, and returns what there is to print.
  std::vector<Printed> run();

 private:
  /// What one step prints: some of the fields of `printed_`, or with none the next table.
  struct Print {
    const Step* step = nullptr;
    std::size_t fields = 0;
  };

  void start_stream(const Call& read, const Video& frame);
  void add(const Call& call);
  void add_video(const Call& write);
  void add_table(const Call& call);
  void add_table_file(const Call& write);
  void add_fields(const Step& step, const Record& record);
  std::vector<std::optional<Columns>> run_tables();
  std::vector<Argument> arguments_of(const Call& call);
  Argument operands_of(const Call& call, const Parameter& parameter);
  Argument argument_of(const Parameter& parameter, const std::string& text);
  Image open(const std::string& path);

  WriteBatch batch_;
  /// A file that several steps name is decoded once.
  std::map<std::string, Image> opened_;
  std::optional<Image> image_;
  std::optional<Levels> levels_;
  bool is_stream_;
  std::vector<std::pair<std::string, Video>> videos_;
  /// The pipes that are written, with "-" for standard output.
  std::set<std::string> pipes_;
  Record printed_;
  std::vector<Table> tables_;
  std::vector<Print> prints_;
  bool writes_image_ = false;
  /// The last step, unless its image has been written or printed from.
  const Step* unused_ = nullptr;
};

}  // namespace voxmill::cli
