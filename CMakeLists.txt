cmake_minimum_required(VERSION 3.25)
project(marquet VERSION 0.1.0 LANGUAGES CXX)

option(MARQUET_BUILD_CLI "Build the marquet command" ON)
option(MARQUET_BUILD_PYTHON "Build the Python module" OFF)
option(MARQUET_BUILD_RUBY "Build the Ruby extension" OFF)
option(MARQUET_BUILD_TESTS "Build the tests" OFF)
option(MARQUET_BUILD_BENCHMARKS "Build the C++ benchmarks" OFF)
option(MARQUET_BUILD_FUZZERS "Build the fuzzers (needs Clang)" OFF)
option(MARQUET_WARNINGS_AS_ERRORS "Fail on a compiler warning in the source" OFF)
option(MARQUET_UNITY_BUILD "Compile each folder as one unit: quicker from scratch" OFF)
set(MARQUET_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)

function(marquet_add_library name)
  list(TRANSFORM ARGN REPLACE ".+" "src/\\0/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  add_library(${name} STATIC ${sources})
  target_compile_features(${name} PUBLIC cxx_std_20)
  target_compile_definitions(${name} PRIVATE MARQUET_VERSION="${PROJECT_VERSION}")
  target_include_directories(${name} PRIVATE src
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
  marquet_enable_warnings(${name})
  marquet_unite_folders(${name} ${sources})
endfunction()

# Each folder includes only those before it.
marquet_add_library(marquet_core base arrow compression encoding format filter storage write read)
target_link_libraries(marquet_core PRIVATE ${MARQUET_CORE_DEPENDENCIES})
add_library(marquet::core ALIAS marquet_core)

marquet_add_library(marquet remote text operations iceberg)
target_link_libraries(marquet
  PUBLIC marquet_core PRIVATE ${MARQUET_CORE_DEPENDENCIES} ${MARQUET_DEPENDENCIES})
add_library(marquet::marquet ALIAS marquet)

function(marquet_add_part option folder)
  if(${option} AND EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endfunction()

if(MARQUET_BUILD_TESTS)
  enable_testing()
endif()
marquet_add_part(MARQUET_BUILD_CLI cli)
marquet_add_part(MARQUET_BUILD_PYTHON python)
marquet_add_part(MARQUET_BUILD_RUBY ruby)
marquet_add_part(MARQUET_BUILD_TESTS tests)
marquet_add_part(MARQUET_BUILD_BENCHMARKS bench)
marquet_add_part(MARQUET_BUILD_FUZZERS fuzz)
include(cmake/Install.cmake OPTIONAL)
