tenon_unit_test(edgetpu tenon_edgetpu)
target_compile_definitions(test_edgetpu PRIVATE
                           REAL_MODELS="${PROJECT_SOURCE_DIR}/../shared/edgetpu")
