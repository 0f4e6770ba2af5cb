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

void rehearse(const Step& step, std::vector<Argument> arguments) {
  for (Argument& argument : arguments) {
    if (auto* image = std::get_if<Image>(&argument.value))
      *image = graph::sourced(image->info(), std::make_shared<Unread>());
  }
  const Use use("cpu");
  try {
    step.call(arguments);
  } catch (const Accepted&) {
    return;
  }
}

}  // namespace

Table::Table(const Step& step, std::vector<Argument> arguments)
    : step_(&step), arguments_(std::move(arguments)) {
  rehearse(step, arguments_);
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
