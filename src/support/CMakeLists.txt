file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tenon_support STATIC ${sources})
target_include_directories(tenon_support PUBLIC ${PROJECT_SOURCE_DIR}/src
                                                ${PROJECT_SOURCE_DIR}/include)
target_precompile_headers(tenon_support PRIVATE precompiled.h)
