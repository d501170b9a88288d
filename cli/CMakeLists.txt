# Each file that registers a command adds it: see command.hpp. cmake/Install.cmake installs the
# program, and python/CMakeLists.txt puts it in a wheel.
find_package(CLI11 REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(marquet_cli ${sources})
target_link_libraries(marquet_cli PRIVATE marquet::marquet CLI11::CLI11)
marquet_enable_warnings(marquet_cli)
marquet_compile_as_one(marquet_cli command.hpp <marquet/convert.hpp>)
set_target_properties(marquet_cli PROPERTIES
  OUTPUT_NAME marquet RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Nothing here is hot, but the linker takes inline functions from here first, and so -O0 would slow
# the library's loops.
marquet_optimise_less(marquet_cli)
marquet_start_quickly(marquet_cli)
if(MARQUET_LICENCES)
  target_compile_definitions(marquet_cli PRIVATE MARQUET_LICENCES="${MARQUET_LICENCES}")
  set_source_files_properties(licences.cpp PROPERTIES
    OBJECT_DEPENDS ${MARQUET_LICENCES} SKIP_UNITY_BUILD_INCLUSION ON)
endif()
