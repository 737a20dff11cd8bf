add_executable(latency latency.cpp)
target_link_libraries(latency PRIVATE tenon_support)
set_target_properties(latency PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
