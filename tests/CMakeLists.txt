find_package(GTest REQUIRED)

# tenon_unit_test(NAME LINKS ...): a GoogleTest program made of every .cpp file in this folder.
function(tenon_unit_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE GTest::gtest_main ${ARGN})
  target_precompile_headers(test_${name} REUSE_FROM tenon_test_headers)
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

# Tests are built unoptimised, which halves their build time. Their warnings stay warnings.
add_compile_options(-O0 -Wno-error)
file(CONFIGURE OUTPUT test_headers.cpp CONTENT "")
add_library(tenon_test_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/test_headers.cpp)
target_link_libraries(tenon_test_headers PRIVATE tenon_support GTest::gtest_main)
target_precompile_headers(tenon_test_headers PRIVATE <gtest/gtest.h>
                          ${PROJECT_SOURCE_DIR}/src/support/precompiled.h)
set_target_properties(tenon_test_headers PROPERTIES POSITION_INDEPENDENT_CODE OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
add_link_options(-no-pie)

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list_file IN LISTS folders)
  get_filename_component(folder ${list_file} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
