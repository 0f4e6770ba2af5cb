find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(voxmill_tests ${sources})
target_compile_options(voxmill_tests PRIVATE -O1)
target_include_directories(voxmill_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(voxmill_tests PRIVATE voxmill fmt::fmt TBB::tbb GTest::gtest_main)
add_test(NAME voxmill_tests COMMAND voxmill_tests)
