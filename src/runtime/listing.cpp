#include "runtime/listing.hpp"

#include <mutex>
#include <utility>

#include "runtime/background.hpp"
#include "runtime/schedule.hpp"
#include "runtime/settings.hpp"

namespace voxmill::runtime {
namespace {

thread_local Delegation::List delegate;

// Tiles' rows wait until they are as many as the merged ones, so each is merged a few times at
// most.
class ToRows final : public Outlet {
 public:
  explicit ToRows(const label_rows::Fields& fields) : fields_(fields) {}

  void take(Device& /*lane*/, const Box& /*box*/, Computed tile) override {
    const std::lock_guard lock(mutex_);
    if (waiting_ > merged_) {
      parts_ = {merged()};
      merged_ = parts_[0].shape[kY];
      waiting_ = 0;
    }
    for (Buffer& part : tile.rows) {
      waiting_ += part.shape[kY];
      parts_.push_back(std::move(part));
    }
  }

  Buffer merged() const { return merge_rows(fields_, parts_); }

 private:
  label_rows::Fields fields_;
  std::mutex mutex_;
  std::vector<Buffer> parts_;
  std::int64_t merged_ = 0;
  std::int64_t waiting_ = 0;
};

}  // namespace

label_rows::Fields fields_of(const Image& image) {
  const pattern::Operator* given = operator_of(std::get<Apply>(image.node()->recipe).pattern);
  return label_rows::Fields(dynamic_cast<const pattern::PerLabel&>(*given));
}

Buffer list_rows(const Image& image, const Box& box) {
  const auto outlet = std::make_shared<ToRows>(fields_of(image));
  if (sample_count(box.shape) == 0) return outlet->merged();
  Walk graph = settled_walk({&image, 1});
  Buffer rows;
  const auto work = [&] {
    Request request{.devices = choose_devices(graph, named_devices(), {})};
    request.targets.push_back({image, {box}, outlet});
    run_request(std::move(graph), std::move(request));
    rows = outlet->merged();
  };
  run_job(std::ref(work));
  return rows;
}

Buffer list_rows(const Image& image) {
  if (!delegate) return list_rows(image, {{}, image.info().shape});
  // What the other scheduler runs on this thread is its own.
  const Delegation::List list = delegate;
  const Delegation none(nullptr);
  return list(image);
}

Delegation::Delegation(List list) : outer_(std::exchange(delegate, std::move(list))) {}

Delegation::~Delegation() { delegate = std::move(outer_); }

}  // namespace voxmill::runtime
