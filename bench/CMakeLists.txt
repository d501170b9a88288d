# One program for each *_bench.cpp. None is part of the default build.
find_package(benchmark QUIET)

file(GLOB sources CONFIGURE_DEPENDS *_bench.cpp)
if(NOT benchmark_FOUND)
  list(FILTER sources EXCLUDE REGEX "kernel_bench")
endif()
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PRIVATE
    marquet::marquet ${MARQUET_CORE_DEPENDENCIES} $<TARGET_NAME_IF_EXISTS:benchmark::benchmark>)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
  marquet_enable_warnings(${name})
endforeach()
