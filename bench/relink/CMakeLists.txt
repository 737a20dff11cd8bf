add_executable(bench_relink relink.cpp)
target_link_libraries(bench_relink PRIVATE tenon_edgetpu)
