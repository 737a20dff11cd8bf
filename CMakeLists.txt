cmake_minimum_required(VERSION 3.25)

include(cmake/BuildPackages.cmake)

# Clang 22 is needed for the built-in library anyway, and it builds Tenon faster than GCC.
if(NOT CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  find_program(CMAKE_CXX_COMPILER clang++-22 REQUIRED)
endif()
if(NOT CMAKE_C_COMPILER AND NOT DEFINED ENV{CC})
  find_program(CMAKE_C_COMPILER clang-22 REQUIRED)
endif()

project(Tenon VERSION 0.1.0 LANGUAGES C CXX ASM)

include(cmake/Settings.cmake)

# A folder may use only the folders that it links.
foreach(folder support abi link formats compiler runtime devices api cli)
  add_subdirectory(src/${folder})
endforeach()

add_subdirectory(packaging)
add_subdirectory(bench/latency)

option(TENON_TESTS "Build the tests" ON)
if(TENON_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench/relink)
endif()
