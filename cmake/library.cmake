# How the layers add themselves to the library.

function(voxmill_add_layer folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
    ${PROJECT_SOURCE_DIR}/src/${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX /module/)
  target_sources(voxmill PRIVATE ${sources})
endfunction()

# voxmill_link(target header library... [FOLDERS folder...])
#
# For a dependency without a usable CMake package. Its header may lie in one of the folders.
function(voxmill_link target header)
  cmake_parse_arguments(PARSE_ARGV 2 the "" "" FOLDERS)
  list(GET the_UNPARSED_ARGUMENTS 0 first)
  string(TOUPPER ${first}_INCLUDE_DIR headers)
  find_path(${headers} ${header} PATH_SUFFIXES ${the_FOLDERS} REQUIRED)
  target_include_directories(${target} SYSTEM PRIVATE ${${headers}})
  foreach(name ${the_UNPARSED_ARGUMENTS})
    string(TOUPPER ${name}_LIBRARY library)
    find_library(${library} ${name} REQUIRED)
    target_link_libraries(${target} PRIVATE ${${library}})
  endforeach()
endfunction()

# voxmill_add_module(name header library... [FOLDERS folder...])
#
# Builds src/io/NAME/module beside the library, which loads it on first use: see src/io/module.hpp.
# Programs depend on the target voxmill_modules, and VOXMILL_MODULES lists them.
add_custom_target(voxmill_modules)
function(voxmill_add_module name)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/io/${name}/module/*.cpp)
  set(module voxmill_${name})
  add_library(${module} MODULE ${sources})
  target_include_directories(${module} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  get_target_property(libraries voxmill LINK_LIBRARIES)
  target_link_libraries(${module} PRIVATE voxmill ${libraries})
  voxmill_link(${module} ${ARGN})
  set_target_properties(${module} PROPERTIES BUILD_RPATH_USE_ORIGIN ON INSTALL_RPATH $ORIGIN)
  add_dependencies(voxmill_modules ${module})
  set(VOXMILL_MODULES ${VOXMILL_MODULES} ${module} PARENT_SCOPE)
endfunction()
