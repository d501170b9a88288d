# `marquet_start_quickly(program)` spares a program or module the loading of libraries that most of
# its runs do not need. It defines the few functions that marquet calls in them, hidden, and the
# linker then drops the libraries. One that is missing here only brings its library back.
#
# This is not part of the installed library, whose users may link the same libraries themselves, nor
# of a wheel, which is given copies of only those libraries that its files name.

if(SKBUILD OR NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  function(marquet_start_quickly target)
  endfunction()
  return()
endif()

add_library(marquet_startup OBJECT highway.cpp)
target_link_libraries(marquet_startup PRIVATE marquet::marquet PkgConfig::marquet_core_system)
marquet_enable_warnings(marquet_startup)

# A libcurl outside the loader's own folders would be lost, unless the program names it.
get_target_property(curl CURL::libcurl LOCATION)
cmake_path(GET curl PARENT_PATH curl_folder)
if(curl MATCHES "/libcurl\\.so$" AND curl_folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
  target_sources(marquet_startup PRIVATE curl.cpp)
  target_link_libraries(marquet_startup PRIVATE CURL::libcurl)
endif()

function(marquet_start_quickly target)
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:marquet_startup>)
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE LINKER:--as-needed)
endfunction()
