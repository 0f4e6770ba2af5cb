#include "python/loans.hpp"

#include "backends/gpu/cuda/fences.hpp"
#include "voxmill/runtime/compute.hpp"

namespace voxmill::python {
namespace {

struct Ordering {
  PyObject* library = nullptr;
  Place place;
  /// Tells whether anything was queued since.
  std::int64_t passes = 0;

  friend bool operator==(const Ordering&, const Ordering&) = default;
};

thread_local Ordering last_ordering;

struct Loan {
  Loan(std::shared_ptr<const void> memory, PyObject* lender, Place at)
      : owner(std::move(memory)), library(lender), place(at) {}
  ~Loan() {
    if (last_ordering != Ordering{library, place, counters().passes}) {
      gpu::cuda::order_all_after_main(place.number);
    }
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  std::shared_ptr<const void> owner;
  PyObject* library;
  Place place;
};

}  // namespace

void guard_input(Array& array, nb::handle library) {
  array.owner = std::make_shared<Loan>(std::move(array.owner), library.ptr(), array.place);
}

void note_ordered(nb::handle library, Place place) {
  last_ordering = {library.ptr(), place, counters().passes};
}

Buffer guarded_output(Buffer buffer) {
  const auto give_back = [memory = buffer.memory, device = buffer.place.number](void* /*block*/) {
    gpu::cuda::order_main_after_all(device);
  };
  buffer.memory = {buffer.memory.get(), give_back};
  return buffer;
}

}  // namespace voxmill::python
