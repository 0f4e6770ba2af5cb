#include "cli/table.hpp"

#include "voxmill/graph/build.hpp"
#include "voxmill/runtime/settings.hpp"

namespace voxmill::cli {
namespace {

/// Ends a step that has accepted its arguments and asks for pixels.
struct Accepted : std::exception {};

class Unread final : public graph::Source {
 public:
  Buffer read(const Box& /*box*/) const override { throw Accepted(); }
};

}  // namespace

Table::Table(const Step& step, std::vector<Argument> arguments)
    : step_(&step), arguments_(std::move(arguments)) {
  std::vector<Argument> unread(arguments_.size());
  for (std::size_t i = 0; i < unread.size(); ++i) {
    const auto* image = std::get_if<Image>(&arguments_[i].value);
    unread[i] = image == nullptr
                    ? arguments_[i]
                    : Argument{graph::sourced(image->info(), std::make_shared<Unread>())};
  }
  const Use use("cpu");
  try {
    step.call(unread);
  } catch (const Accepted&) {
    return;
  }
}

std::optional<Columns> Table::run() {
  Columns columns = std::get<Columns>(step_->call(arguments_));
  if (files_.empty()) return columns;
  for (io::TableFile& file : files_) file.write(columns);
  return std::nullopt;
}

void Table::commit() {
  for (io::TableFile& file : files_) file.commit();
}

}  // namespace voxmill::cli
