find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(voxmill_tests ${sources})
target_compile_options(voxmill_tests PRIVATE -O1)
target_include_directories(voxmill_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(voxmill_tests PRIVATE voxmill fmt::fmt TBB::tbb GTest::gtest_main)
target_compile_definitions(voxmill_tests PRIVATE KERNEL_FOLDER="${PROJECT_SOURCE_DIR}/src/backends/gpu/kernels")

foreach(shard 0 1)
  add_test(NAME cpp_${shard} COMMAND voxmill_tests)
  set_tests_properties(cpp_${shard} PROPERTIES ENVIRONMENT
    "GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=${shard};VOXMILL_CACHE=${PROJECT_BINARY_DIR}/kernel-cache")
endforeach()

# Oclgrind exits with 0 whatever it finds, so its reports are looked for.
add_test(NAME oclgrind COMMAND oclgrind --data-races --uniform-writes --check-api --local-mem-size 49152
         $<TARGET_FILE:voxmill_tests> --gtest_filter=*Kernels.GiveTheRightBits*)
set_tests_properties(oclgrind PROPERTIES
  FAIL_REGULAR_EXPRESSION "Kernel: +pass;OCLGRIND FATAL;Oclgrind - ;SKIPPED"
  ENVIRONMENT "VOXMILL_DEVICE=opencl:0;VOXMILL_CACHE=${PROJECT_BINARY_DIR}/kernel-cache")
