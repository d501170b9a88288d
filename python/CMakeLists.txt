# `marquet_python` lays an importable package out in this folder of the build.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
  ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/marquet)
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(marquet_python STABLE_ABI FREE_THREADED NOMINSIZE PROTECT_STACK
  NB_SUPPRESS_WARNINGS NB_DOMAIN marquet ${sources})
set_target_properties(marquet_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(marquet_python PRIVATE marquet::marquet)
marquet_enable_warnings(marquet_python)
marquet_compile_as_one(marquet_python src/interpreter.hpp <marquet/open.hpp>)
marquet_start_quickly(marquet_python)

file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/marquet
  marquet/*.py marquet/*.pyi marquet/py.typed)
foreach(file IN LISTS files)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/marquet/${file} ${package}/${file}
    SYMBOLIC COPY_ON_ERROR)
endforeach()

if(SKBUILD)
  install(TARGETS marquet_python LIBRARY DESTINATION marquet COMPONENT wheel)
  if(MARQUET_LICENCES)
    install(FILES ${MARQUET_LICENCES} DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT wheel)
  endif()
  if(TARGET marquet_cli)
    install(TARGETS marquet_cli RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
  endif()
endif()
