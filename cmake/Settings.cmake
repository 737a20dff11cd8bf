# Compiler settings shared by every target, and the helper that declares a folder's library.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2") # Assertions stay on.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
endif()

option(TENON_WERROR "Treat compiler warnings as errors" OFF)
set(TENON_SANITIZE "" CACHE STRING "Sanitisers, as for -fsanitize=")

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffunction-sections
                    -fdata-sections -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
                    $<$<BOOL:${TENON_WERROR}>:-Werror>)
add_link_options(-Wl,--gc-sections,--build-id) # The cache tells compilers apart by their ids.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # Without a timestamp, ccache can reuse a precompiled header.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:SHELL:-Xclang -fno-pch-timestamp>")
  add_link_options(-fuse-ld=lld)
endif()
if(TENON_SANITIZE)
  add_compile_options(-fsanitize=${TENON_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${TENON_SANITIZE})
endif()
add_compile_definitions(CL_TARGET_OPENCL_VERSION=300)

# tenon_library(NAME [BASE target] [SOURCES ...] [LINKS ...]): the static library tenon_NAME, which
# links BASE (by default tenon_support) and shares its precompiled header. Without SOURCES it takes
# every .cpp file below its folder.
function(tenon_library name)
  cmake_parse_arguments(ARG "" "BASE" "SOURCES;LINKS" ${ARGN})
  if(NOT ARG_BASE)
    set(ARG_BASE tenon_support)
  endif()
  if(NOT ARG_SOURCES)
    file(GLOB_RECURSE ARG_SOURCES CONFIGURE_DEPENDS *.cpp)
  endif()
  add_library(tenon_${name} STATIC ${ARG_SOURCES})
  target_link_libraries(tenon_${name} PUBLIC ${ARG_BASE} ${ARG_LINKS})
  target_precompile_headers(tenon_${name} REUSE_FROM ${ARG_BASE})
endfunction()
