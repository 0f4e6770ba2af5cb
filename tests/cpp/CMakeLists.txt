find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(voxmill_tests ${sources})
target_compile_options(voxmill_tests PRIVATE -O1)
target_include_directories(voxmill_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(voxmill_tests PRIVATE voxmill fmt::fmt TBB::tbb GTest::gtest_main)
add_dependencies(voxmill_tests voxmill_modules)
target_compile_definitions(voxmill_tests PRIVATE KERNEL_FOLDER="${PROJECT_SOURCE_DIR}/src/backends/gpu/kernels")

set(cache VOXMILL_CACHE=${PROJECT_BINARY_DIR}/kernel-cache)
foreach(shard 0 1)
  add_test(NAME cpp_${shard} COMMAND voxmill_tests --gtest_filter=-*Oclgrind*)
  set_tests_properties(cpp_${shard} PROPERTIES ENVIRONMENT
    "GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=${shard};${cache}")
endforeach()

# Oclgrind stands in as the only OpenCL driver. It exits with 0 whatever it finds, so its reports
# are looked for.
find_library(OCLGRIND_DRIVER oclgrind-rt-icd PATH_SUFFIXES oclgrind REQUIRED)
add_test(NAME oclgrind COMMAND voxmill_tests --gtest_filter=*Oclgrind*)
set(settings OCL_ICD_VENDORS=${OCLGRIND_DRIVER} OCLGRIND_DATA_RACES=1 OCLGRIND_UNIFORM_WRITES=1
  OCLGRIND_LOCAL_MEM_SIZE=49152 ${cache})
set_tests_properties(oclgrind PROPERTIES
  ENVIRONMENT "${settings}" FAIL_REGULAR_EXPRESSION "Kernel: +pass;OCLGRIND FATAL;SKIPPED")
