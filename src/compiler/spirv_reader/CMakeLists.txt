find_library(SPIRV_TOOLS libSPIRV-Tools.a REQUIRED)
find_path(SPIRV_HEADERS spirv/unified1/spirv.hpp11 REQUIRED)

tenon_compiler_library(spirv_reader LINKS tenon_passes tenon_formats ${SPIRV_TOOLS})
set_source_files_properties(binary.cpp PROPERTIES COMPILE_DEFINITIONS SPV_ENABLE_UTILITY_CODE)
target_include_directories(tenon_spirv_reader SYSTEM PRIVATE ${SPIRV_HEADERS})
