tenon_compiler_library(spirv_target LINKS tenon_target_common tenon_formats ${SPIRV_TOOLS})
target_include_directories(tenon_spirv_target SYSTEM PUBLIC ${SPIRV_HEADERS})
