tenon_unit_test(compiler tenon_formats)
add_dependencies(test_compiler tenon-compiler)
target_compile_definitions(test_compiler PRIVATE TENON_COMPILER="$<TARGET_FILE:tenon-compiler>")
