cmake_minimum_required(VERSION 3.22)
project(voxmill VERSION 0.1.0 LANGUAGES C CXX)

option(VOXMILL_PYTHON "Build the Python extension" OFF)
option(VOXMILL_TESTS "Build the C++ tests" OFF)
option(VOXMILL_FUZZ "Build the fuzzers, with clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Contraction would fuse multiplies and adds on some processors and not on others.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wno-missing-field-initializers)
# GCC reports false cases of this in std::variant.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(TBB REQUIRED)

# A layer is a folder; it adds its sources and the libraries that it needs to this one target.
add_library(voxmill SHARED)
add_library(voxmill::voxmill ALIAS voxmill)
target_compile_features(voxmill PUBLIC cxx_std_20)
target_compile_options(voxmill PRIVATE -fno-semantic-interposition)
target_include_directories(voxmill PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE src)
target_link_libraries(voxmill PRIVATE fmt::fmt nlohmann_json::nlohmann_json TBB::tbb ${CMAKE_DL_LIBS})

function(voxmill_add_layer folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${folder}/*.cpp)
  target_sources(voxmill PRIVATE ${sources})
endfunction()

foreach(layer core expr graph backends/shared runtime filters)
  voxmill_add_layer(${layer})
endforeach()
include(src/backends/cpu/cpu.cmake)
include(src/backends/gpu/gpu.cmake)
include(src/io/io.cmake)

include(cmake/voxmill_kernels.cmake)
add_subdirectory(src/cli)
include(cmake/install.cmake)
add_subdirectory(examples EXCLUDE_FROM_ALL)
if(VOXMILL_PYTHON)
  add_subdirectory(src/python)
endif()
if(VOXMILL_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
if(VOXMILL_TESTS OR VOXMILL_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
