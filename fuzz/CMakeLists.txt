# A libFuzzer program for each *_fuzzer.cpp, and one that writes their first inputs.
add_library(marquet_fuzz_support STATIC ${PROJECT_SOURCE_DIR}/tests/operations/damage.cpp)
target_include_directories(marquet_fuzz_support
  PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(marquet_fuzz_support
  PUBLIC marquet::marquet ${MARQUET_CORE_DEPENDENCIES} ${MARQUET_DEPENDENCIES})

add_executable(write_seeds write_seeds.cpp)
target_link_libraries(write_seeds PRIVATE marquet_fuzz_support)

file(GLOB sources CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE marquet_fuzz_support)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()
