tenon_unit_test(ptx tenon_formats)
add_dependencies(test_ptx tenon-compiler)
target_include_directories(test_ptx PRIVATE ../compiler)
target_compile_definitions(test_ptx PRIVATE TENON_COMPILER="$<TARGET_FILE:tenon-compiler>")
