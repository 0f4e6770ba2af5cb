cmake_minimum_required(VERSION 3.22)
project(app LANGUAGES CXX)

find_package(voxmill 0.1 REQUIRED)
add_executable(app main.cpp)
target_link_libraries(app PRIVATE voxmill::voxmill)
voxmill_add_kernel(app twice.cl)
