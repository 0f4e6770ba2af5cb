# Each file is a libFuzzer target. Builds with tests describe them too, for clang-tidy.
add_custom_target(voxmill_fuzzers)
foreach(name arguments calc nifti png tiff zarr y4m)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE voxmill_commands)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(voxmill_fuzzers fuzz_${name})
endforeach()

# The CPU's kernels parse nothing, and instrumented they take as long to compile as all the rest.
if(VOXMILL_FUZZ)
  file(GLOB kernels ${PROJECT_SOURCE_DIR}/src/backends/cpu/simd/*.cpp)
  set_property(SOURCE ${kernels} TARGET_DIRECTORY voxmill APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=all)
endif()
