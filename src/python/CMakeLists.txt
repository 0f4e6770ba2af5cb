# Builds the importable package in ${PROJECT_BINARY_DIR}/python/voxmill.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
if(NOT nanobind_DIR)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(nanobind CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/voxmill)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(voxmill_extension NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(voxmill_extension PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(voxmill_extension PRIVATE VOXMILL_VERSION="${PROJECT_VERSION}")
target_link_libraries(voxmill_extension PRIVATE voxmill fmt::fmt)
add_dependencies(voxmill_extension voxmill_modules)
# Relative search paths, so that a build folder still works after it is moved.
set_target_properties(voxmill_extension PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
  BUILD_RPATH_USE_ORIGIN ON INSTALL_RPATH $ORIGIN)

file(GLOB modules CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/python/voxmill/*.py* ${PROJECT_SOURCE_DIR}/python/voxmill/py.typed)
add_custom_command(
  OUTPUT ${package}/_steps.pyi
  COMMAND ${CMAKE_COMMAND} -E copy ${modules} ${package}
  COMMAND ${Python_EXECUTABLE} -B -m voxmill._stubs ${package}/_steps.pyi
  WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/python
  DEPENDS ${modules} voxmill_extension voxmill
  COMMENT "Assembling the Python package")
add_custom_target(voxmill_python ALL DEPENDS ${package}/_steps.pyi)

set(destination DESTINATION voxmill COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS voxmill_extension voxmill ${VOXMILL_MODULES} voxmill_cli ${destination})
install(FILES ${modules} ${package}/_steps.pyi ${destination})
