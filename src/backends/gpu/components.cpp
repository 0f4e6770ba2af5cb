// Connected components: a series of launches over the same words of bits (kernels/run_words.cl).
#include <algorithm>
#include <bit>
#include <cstdlib>

#include "backends/gpu/bare.hpp"
#include "backends/gpu/layouts.hpp"
#include "backends/gpu/patterns.hpp"
#include "backends/shared/links.hpp"

namespace voxmill::gpu {
namespace {

using pattern::Components;
using Answer = Components::Answer;

/// As in run_roots.cl.
enum Stage : std::uint8_t { kFlatten, kRank, kTotal, kMark, kWeigh, kElect };

constexpr std::int64_t kMostNodes = (std::int64_t{1} << 31) - 1;

std::int64_t code_of(const expr::Offset& offset) {
  std::int64_t code = 0;
  for (const Axis axis : {kT, kZ, kY, kX}) code = code * 4 + offset[axis] + 1;
  return code;
}

class Labeller {
 public:
  Labeller(const Components& components, GpuDevice& device, const Pass& pass)
      : components_(components), device_(device), pass_(pass) {
    const Shape& frame = components.frame;
    const std::int64_t width = std::min<std::int64_t>(frame[kX], 32);
    word_nodes_ = has_runs(components) && !components.has_keys() ? 16 : 32;
    threads_ = 256;
    while (paint_bytes() > device.limits().local_bytes) threads_ /= 2;
    words_ = sample_count(frame) / frame[kX] * divide_up(frame[kX], 32);
    regions_ = divide_up(words_, threads_);
    capacity_ = std::min<std::int64_t>(words_, threads_) * divide_up(width * word_nodes_, 32);
  }

  void run() {
    const std::int64_t frames = sample_count(pass_.domain.shape) / sample_count(components_.frame);
    const std::int64_t most = std::min(frames, kMostNodes / (regions_ * capacity_));
    allocate(most);
    for (first_frame_ = 0; first_frame_ < frames; first_frame_ += most) {
      frames_ = std::min(most, frames - first_frame_);
      if (checks() || elects()) device_.clear(tallies_);
      pack();
      link(true);
      link(false);
      settle();
      paint();
    }
  }

 private:
  bool elects() const { return components_.answer == Answer::largest; }
  bool checks() const {
    return components_.answer == Answer::number && size_of(pass_.output.type) < 4;
  }
  int paint_bytes() const { return threads_ * (24 + 4 * word_nodes_); }

  void allocate(std::int64_t frames) {
    const auto cells = [&](std::int64_t count, PixelType type = PixelType::uint32) {
      return device_.allocate(type, {1, 1, 1, count, 1});
    };
    for (Buffer* bits : {&members_, &starts_, &firsts_}) *bits = cells(frames * words_);
    for (Buffer* by_region : {&counts_, &sums_}) *by_region = cells(frames * regions_);
    marks_ = cells(components_.has_marks() ? frames * words_ : 1);
    parents_ = cells(frames * regions_ * capacity_);
    keys_ = cells(components_.has_keys() ? parents_.shape[kX] : 1, key_word(components_.type));
    tallies_ = cells(1 + (elects() ? 2 * frames : 0));
  }

  Launch prepare(const Pass& pass, std::initializer_list<std::string_view> files, bool is_local,
                 int local_bytes) const {
    Launch launch(pass, files, &pass == &pass_ ? key_word(components_.type) : PixelType::uint32);
    for (const Axis axis : {kC, kT, kZ, kY, kX})
      launch.dimensions.push_back(launch.dimension(axis));
    const Shape& frame = components_.frame;
    for (const auto& [name, value] : std::initializer_list<std::pair<const char*, std::int64_t>>{
             {"frame_t", frame[kT]},
             {"frame_z", frame[kZ]},
             {"frame_y", frame[kY]},
             {"frame_x", frame[kX]},
             {"row_words", divide_up(frame[kX], 32)},
             {"words", words_},
             {"regions", regions_},
             {"capacity", capacity_},
             {"first_frame", first_frame_}})
      launch.number(name, value);
    launch.attach("members", members_);
    launch.attach("starts", starts_);
    launch.attach("firsts", firsts_);
    launch.attach("counts", counts_);
    launch.define("IS_LOCAL", is_local ? 1 : 0);
    launch.grid = {frames_ * regions_, threads_, local_bytes};
    return launch;
  }

  void describe_runs(Launch& launch) const {
    launch.attach("keys", keys_);
    launch.define("HAS_KEYS", components_.has_keys() ? 1 : 0);
    launch.define("HAS_RUNS", has_runs(components_) ? 1 : 0);
  }

  void pack() {
    Launch launch =
        prepare(pass_, {"runs.cl", "forest.cl", "run_words.cl", "run_bits.inc", "run_pack.cl"},
                false, 4 * (threads_ + 32));
    for (Dimension& dimension : launch.dimensions) dimension.extent = dimension.domain;
    lay_runs(launch, pass_, 4, false);
    describe_runs(launch);
    launch.attach("marks", marks_);
    launch.define("HAS_MARKS", components_.has_marks() ? 1 : 0);
    device_.submit(launch);
  }

  void link(bool is_local) {
    Launch launch = prepare(bare_, {"forest.cl", "run_words.cl", "run_bits.inc", "run_link.cl"},
                            is_local, is_local ? 4 * threads_ * word_nodes_ : 0);
    describe_runs(launch);
    launch.attach("parents", parents_);
    // One more, since a table cannot be empty.
    std::vector<std::int64_t> codes(links_.size() + 1);
    std::vector<std::int64_t> detours = codes;
    std::vector<std::int64_t> squares = codes;
    for (std::size_t k = 0; k < links_.size(); ++k) {
      codes[k] = code_of(links_[k].offset);
      squares[k] = links_[k].has_square ? 1 : 0;
      for (const expr::Offset& part : links_[k].detours) {
        int axes = 0;
        for (const Axis axis : {kT, kZ, kY, kX}) axes = 2 * axes + std::abs(part[axis]);
        detours[k] |= 1 << axes;
      }
    }
    launch.define("LINKS", std::ssize(links_));
    launch.define("LINK", codes);
    launch.define("DETOURS", detours);
    launch.define("HAS_SQUARE", squares);
    device_.submit(launch);
  }

  void attach_roots(Launch& launch) const {
    launch.attach("parents", parents_);
    launch.attach("sums", sums_);
    launch.attach("tallies", tallies_);
  }

  void run_stage(Stage stage) {
    Launch launch = prepare(bare_, {"forest.cl", "run_words.cl", "run_bits.inc", "run_roots.cl"},
                            false, 8 * threads_);
    attach_roots(launch);
    launch.attach("marks", marks_);
    launch.define("STAGE", stage);
    launch.define("CHECKS", stage == kTotal && checks() ? 1 : 0);
    launch.define("ELECTS", stage == kWeigh && elects() ? 1 : 0);
    if (stage == kTotal) launch.grid.blocks = frames_;
    device_.submit(launch);
  }

  void settle() {
    const bool numbers = components_.answer == Answer::number;
    run_stage(numbers ? kRank : kFlatten);
    run_stage(numbers ? kTotal : components_.has_marks() ? kMark : kWeigh);
    if (elects()) run_stage(kElect);
    if (!checks()) return;
    const Buffer count = allocate_host(tallies_.type, tallies_.shape);
    device_.copy(tallies_, count);
    Components::check_count(*count.data<std::uint32_t>(), pass_.output.type);
  }

  void paint() {
    Pass painting = bare_;
    painting.output = pass_.output;
    Launch launch =
        prepare(painting, {"forest.cl", "run_words.cl", "run_paint.cl"}, false, paint_bytes());
    attach_roots(launch);
    const Buffer& output = pass_.output;
    const int run = 16 / size_of(output.type);
    const bool is_wide = output.shape[kC] == 1 && components_.frame[kX] > 1 &&
                         (output.shape[kX] | output.offset | pass_.offset[kX]) % run == 0;
    launch.define("RUN", is_wide ? run : 1);
    launch.define("ANSWER", static_cast<int>(components_.answer));
    launch.define("OUTSIDE_ANSWER", components_.outside ? 1 : 0);
    launch.set_border(Border::nearest, std::clamp<std::int64_t>(components_.least, 0, UINT32_MAX));
    device_.submit(launch);
  }

  const Components& components_;
  GpuDevice& device_;
  const Pass& pass_;
  const Pass bare_ = without_hooks(pass_);
  const std::vector<RowLink> links_ = links_of(components_);
  int threads_ = 0;
  /// The most runs that start in a word, and in a region.
  int word_nodes_ = 0;
  std::int64_t capacity_ = 0;
  /// In a frame.
  std::int64_t words_ = 0;
  std::int64_t regions_ = 0;
  /// Those that the launches take.
  std::int64_t first_frame_ = 0;
  std::int64_t frames_ = 0;
  Buffer members_, starts_, firsts_, marks_, counts_, sums_, parents_, keys_, tallies_;
};

void run(const Components& components, GpuDevice& device, const Pass& pass) {
  Labeller(components, device, pass).run();
}

const Runs<Components> kRuns(&run);

}  // namespace
}  // namespace voxmill::gpu
