# How everything is compiled and linked.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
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
  # The base directory lets separate checkouts share what they compile.
  set(CMAKE_CXX_COMPILER_LAUNCHER
    env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${MARQUET_CCACHE})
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

# Joins the files of each large folder, so their private names must differ. Highway's kernels stay
# apart, since they include themselves once for each instruction set.
function(marquet_unite_folders target)
  if(NOT MARQUET_UNITY_BUILD)
    return()
  endif()
  set(folders "base|arrow|encoding|storage|write|read|remote|text|operations|iceberg")
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes the included sources for headers.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  foreach(source IN LISTS ARGN)
    file(STRINGS ${source} is_kernel REGEX "hwy/foreach_target.h")
    if(NOT is_kernel AND source MATCHES ".*/src/(${folders})/")
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${CMAKE_MATCH_1})
    endif()
  endforeach()
endfunction()
