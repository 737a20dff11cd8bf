find_library(SPIRV_TOOLS libSPIRV-Tools.a REQUIRED)
find_path(SPIRV_HEADERS spirv/unified1/spirv.hpp11 REQUIRED)

tenon_compiler_library(spirv_reader LINKS tenon_passes tenon_formats ${SPIRV_TOOLS})
target_include_directories(tenon_spirv_reader SYSTEM PRIVATE ${SPIRV_HEADERS})
