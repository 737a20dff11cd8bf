# The simulator is linked in. The CPU device, for comparison, is reached through the ICD loader.
find_package(OpenCL REQUIRED)
tenon_unit_test(visa_simulator OpenCL::OpenCL tenon_visa_device)
target_sources(test_visa_simulator PRIVATE ../api/fixture.cpp)
target_compile_definitions(test_visa_simulator PRIVATE
                           TENON_LIBRARY="${PROJECT_BINARY_DIR}/libtenon.so"
                           VISA_SAMPLES="${PROJECT_SOURCE_DIR}/../shared/visa")
add_dependencies(test_visa_simulator tenon)
