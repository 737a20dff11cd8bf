find_path(VULKAN_HEADERS vulkan/vulkan_core.h REQUIRED) # The loader is opened at run time.
tenon_library(vulkan_device LINKS tenon_runtime)
target_include_directories(tenon_vulkan_device SYSTEM PRIVATE ${VULKAN_HEADERS})
