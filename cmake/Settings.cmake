# How everything is compiled and linked.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

# Of what -O3 adds, only the vectorising is worth its time in compiling.
if(PROJECT_IS_TOP_LEVEL AND CMAKE_CXX_FLAGS_RELEASE STREQUAL "-O3 -DNDEBUG")
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    string(APPEND CMAKE_CXX_FLAGS_RELEASE " -fvect-cost-model=dynamic")
  endif()
endif()

# GCC spends an eighth of its time on collecting its garbage, unless it may keep 1 GiB of it.
if(PROJECT_IS_TOP_LEVEL AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options(--param=ggc-min-heapsize=1048576)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

find_program(MARQUET_CCACHE ccache)
if(PROJECT_IS_TOP_LEVEL AND MARQUET_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # The base directory lets separate checkouts share what they compile file by file.
  # The rest lets it take precompiled headers, and saves it running the preprocessor.
  set(CMAKE_CXX_COMPILER_LAUNCHER
    env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 CCACHE_DEPEND=1
    CCACHE_SLOPPINESS=pch_defines,time_macros ${MARQUET_CCACHE})
  add_compile_options("$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

if(MARQUET_SANITIZE)
  add_compile_options(-fsanitize=${MARQUET_SANITIZE} -fno-sanitize-recover=all
    -fno-omit-frame-pointer)
  add_compile_definitions(MARQUET_NO_BLOCK_POOL _GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${MARQUET_SANITIZE})
endif()

function(marquet_enable_warnings target)
  # Options are set by designated initialisers, which leave fields out on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
    $<$<BOOL:${MARQUET_WARNINGS_AS_ERRORS}>:-Werror>)
  # GCC 12 reports these falsely inside std::string, std::optional and std::variant.
  target_compile_options(${target} PRIVATE
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized>)
  # Clang reports this inside libstdc++ 12's std::stable_sort.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
endfunction()

# Joins a target's files, so their private names must differ. Highway's kernels stay apart, since
# they include themselves once for each instruction set. Where files are kept apart, any headers
# that are named are precompiled instead.
function(marquet_compile_as_one target)
  if(NOT MARQUET_UNITY_BUILD)
    if(ARGN)
      target_precompile_headers(${target} PRIVATE ${ARGN})
    endif()
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  # GCC takes the included sources for headers.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    file(STRINGS ${source} is_kernel REGEX "hwy/foreach_target.h")
    if(is_kernel)
      set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    endif()
  endforeach()
endfunction()

function(marquet_optimise_less target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endfunction()

# Precompiles cmake/precompiled.hpp and any headers that are named, once for a group of targets with
# the same options. Where files are compiled apart it is left out, which shows any that lacks an
# include.
function(marquet_share_precompiled_headers target group)
  if(NOT MARQUET_UNITY_BUILD)
    return()
  endif()
  set(owner marquet_precompiled_${group})
  if(NOT TARGET ${owner})
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${owner}.cpp CONTENT "")
    add_library(${owner} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/${owner}.cpp)
    foreach(property COMPILE_OPTIONS COMPILE_DEFINITIONS INCLUDE_DIRECTORIES)
      set_property(TARGET ${owner} PROPERTY ${property} "$<TARGET_PROPERTY:${target},${property}>")
    endforeach()
    target_precompile_headers(${owner} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.hpp ${ARGN})
  endif()
  target_precompile_headers(${target} REUSE_FROM ${owner})
endfunction()
