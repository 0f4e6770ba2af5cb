cmake_minimum_required(VERSION 3.22)
project(itk_tests LANGUAGES C CXX)

find_package(GTest REQUIRED)
find_package(ITK 5 REQUIRED COMPONENTS ITKCommon ITKSmoothing)
include(${ITK_USE_FILE})
find_package(voxmill REQUIRED)

add_executable(itk_tests filter_test.cpp images_test.cpp)
target_link_libraries(itk_tests PRIVATE voxmill::voxmill ${ITK_LIBRARIES} GTest::gtest_main)
