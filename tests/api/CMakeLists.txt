find_package(OpenCL REQUIRED)

# The API is reached through the ICD loader; only the parts' own tests call tenon_cpu_device.
tenon_unit_test(api OpenCL::OpenCL tenon_cpu_device)
add_dependencies(test_api tenon)
set_source_files_properties(fixture.cpp PROPERTIES COMPILE_DEFINITIONS
                            TENON_LIBRARY="${PROJECT_BINARY_DIR}/libtenon.so")

add_test(NAME api_128_threads COMMAND test_api --gtest_filter=ThreadPool.*:Events.*:Buffers.*)
add_test(NAME api_1_thread COMMAND test_api --gtest_filter=Events.*)
set_tests_properties(api_128_threads PROPERTIES ENVIRONMENT TENON_THREADS=128)
set_tests_properties(api_1_thread PROPERTIES ENVIRONMENT TENON_THREADS=1)
