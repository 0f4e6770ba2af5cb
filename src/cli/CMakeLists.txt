find_package(CLI11 REQUIRED)

# Pipelines, apart from the program, so that a fuzzer can link the parser.
set(program checks.cpp main.cpp selftest.cpp)
file(GLOB commands CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(REMOVE_ITEM commands ${program})
add_library(voxmill_commands OBJECT ${commands})
target_include_directories(voxmill_commands PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(voxmill_commands PUBLIC voxmill fmt::fmt PRIVATE nlohmann_json::nlohmann_json)

add_executable(voxmill_cli ${program})
add_dependencies(voxmill_cli voxmill_modules)
target_compile_definitions(voxmill_cli PRIVATE VOXMILL_VERSION="${PROJECT_VERSION}"
  VOXMILL_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
target_link_libraries(voxmill_cli PRIVATE voxmill_commands CLI11::CLI11)
voxmill_add_kernel(voxmill_cli checks.cl)
# Relative search paths, so that a build folder still works after it is moved.
set_target_properties(voxmill_cli PROPERTIES
  OUTPUT_NAME voxmill RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin BUILD_RPATH_USE_ORIGIN ON)
