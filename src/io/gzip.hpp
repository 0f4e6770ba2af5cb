// gzip on all cores. The writer deflates pieces of the data independently and joins them into one
// ordinary member. The reader takes any file; see inflater.hpp for how it shares out the work.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/file.hpp"

namespace voxmill::io {

bool is_gzip(const os::InputFile& file);

/// Inflates the beginning of the data into `bytes`, and returns how many there were.
std::int64_t peek_gzip(const os::InputFile& file, std::span<std::byte> bytes);

/// Fills `bytes` from `offset` in the inflated data on, and verifies the checksums.
void read_gzip(const os::InputFile& file, std::int64_t offset, std::span<std::byte> bytes);

/// Writes the parts, one after another. The bytes do not depend on the number of threads.
void write_gzip(os::OutputFile& file, std::span<const std::span<const std::byte>> parts);

}  // namespace voxmill::io
