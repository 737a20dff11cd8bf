# Someone else's project, which uses an installed Tenon.
cmake_minimum_required(VERSION 3.16)
project(Consumer C CXX)

find_package(Tenon 0.1 REQUIRED)
find_package(OpenCL REQUIRED)

add_executable(extension extension.c)
target_link_libraries(extension PRIVATE Tenon::extensions OpenCL::OpenCL)

add_executable(libraries libraries.cpp)
target_link_libraries(libraries PRIVATE Tenon::abi Tenon::link Tenon::edgetpu)
