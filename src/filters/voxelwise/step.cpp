#include "filters/voxelwise/step.hpp"

#include "voxmill/graph/build.hpp"

namespace voxmill::voxelwise {

Term Call::add(const Operand& operand) {
  const int input = static_cast<int>(images_.size());
  if (const auto* image = std::get_if<Image>(&operand.value)) images_.push_back(*image);
  return {operand, input};
}

Image Call::finish(const Declaration& step, const Outcome& outcome) const {
  ImageInfo info = images_.empty() ? ImageInfo{} : graph::common_grid(step.name(), images_);
  info.labels = outcome.labels;
  return graph::map(std::move(info), images_, outcome.value);
}

Declaration declare(std::string name, const char* topic, std::string help,
                    Image (*function)(const Operand&)) {
  return {std::move(name), topic, std::move(help), function, {input("a", "The operand.")}};
}

Declaration declare(std::string name, const char* topic, std::string help,
                    Image (*function)(const Operand&, const Operand&)) {
  return {std::move(name),
          topic,
          std::move(help),
          function,
          {input("a", "The first operand."), input("b", "The second operand.")}};
}

}  // namespace voxmill::voxelwise
