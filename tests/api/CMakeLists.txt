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

# The GPU's queues and transfers, on a stand-in for its driver that knows only the `step` kernel.
add_subdirectory(fake_cuda)
add_dependencies(test_api fake_cuda)
function(fake_gpu_test name devices filter)
  add_test(NAME ${name} COMMAND test_api --gtest_also_run_disabled_tests --gtest_filter=${filter})
  set(variables LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/fake_cuda
      OCL_ICD_VENDORS=${PROJECT_BINARY_DIR}/libtenon.so TENON_DEVICES=${devices})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${variables}")
endfunction()
fake_gpu_test(api_fake_gpu cuda,cpu Streams.*:Events.*:Gpu.*:CommandBuffers.*:Guest.Installs*:Guest.BothSides*-*RecordedAllocation)
fake_gpu_test(api_fake_gpu_fault cuda GpuFault.*)
fake_gpu_test(api_fake_gpu_listing cpu,cuda GpuAlone.*)

# The runtime that is linked into the tests looks for the compiler beside them.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
file(CREATE_LINK ../tenon-compiler ${PROJECT_BINARY_DIR}/tests/tenon-compiler SYMBOLIC)
