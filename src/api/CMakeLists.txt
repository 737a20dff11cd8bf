set(devices tenon_cpu_device tenon_cuda_device tenon_vulkan_device tenon_visa_device)

# The `tenon` command links this directly, and calls the entry points by their OpenCL names.
tenon_library(api LINKS ${devices} tenon_runtime)

add_library(tenon SHARED)
target_sources(tenon PRIVATE $<TARGET_OBJECTS:tenon_api>)
target_link_libraries(tenon PRIVATE ${devices} tenon_runtime)
set_target_properties(tenon PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# The host may hold another libstdc++, and the loader defines the same names as we do. Our threads
# outlive a dlclose.
target_link_options(tenon PRIVATE -static-libstdc++ -static-libgcc
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                    LINKER:-Bsymbolic,-z,nodelete)
if(NOT TENON_SANITIZE)
  target_link_options(tenon PRIVATE LINKER:--no-undefined)
endif()
