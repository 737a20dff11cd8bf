tenon_unit_test(visa_format tenon_visa)
target_compile_definitions(test_visa_format PRIVATE PROGRAMS="${CMAKE_CURRENT_SOURCE_DIR}/programs")
