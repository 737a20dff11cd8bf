find_library(VULKAN_LOADER vulkan REQUIRED)
add_library(vulkan_go_between SHARED go_between.cpp)
target_compile_definitions(vulkan_go_between PRIVATE REAL_LOADER="${VULKAN_LOADER}")
set_target_properties(vulkan_go_between PROPERTIES OUTPUT_NAME vulkan SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
