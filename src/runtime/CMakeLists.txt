tenon_library(runtime LINKS tenon_formats)
target_compile_definitions(tenon_runtime PUBLIC TENON_VERSION="${PROJECT_VERSION}")
