#include "backends/gpu/opencl/build_log.hpp"

#include <gtest/gtest.h>

namespace {

TEST(BuildLog, NamesTheFilesAndLinesOfTheSource) {
  const std::string source = "one\n#line 7 \"a \\\"b\\\\.cl\"\nseven\neight\n";
  EXPECT_EQ(voxmill::gpu::opencl::with_own_lines("<kernel>:4:2: no; <kernel>:1 <kernel>:9", source),
            "a \"b\\.cl:8:2: no; <kernel>:1 <kernel>:9");
}

}  // namespace
