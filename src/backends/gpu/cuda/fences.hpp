// Ordering between the main queue and all other streams of a CUDA device, for memory that changes
// hands. They name no stream, since a library may have destroyed the one that it gave by the time
// an array is dropped, and JAX computes on another than it gives.
//
// The host does not wait, unless the driver is older than CUDA 12.5. Faults are left for the next
// call on the device to report.
#pragma once

namespace voxmill::gpu::cuda {

/// What any stream is given from now on runs after what the main queue holds.
void order_all_after_main(int device) noexcept;

/// What the main queue is given from now on runs after what any stream holds.
void order_main_after_all(int device) noexcept;

}  // namespace voxmill::gpu::cuda
