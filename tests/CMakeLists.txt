# One program for each folder that has *_test.cpp files, with the folder's other sources. That of
# read/plan is read_plan_test.
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(marquet_test_settings INTERFACE)
target_include_directories(marquet_test_settings INTERFACE . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(marquet_test_settings INTERFACE
  marquet::marquet GTest::gmock rapidcheck ${MARQUET_CORE_DEPENDENCIES} ${MARQUET_DEPENDENCIES})
target_compile_definitions(marquet_test_settings INTERFACE
  MARQUET_TESTS="${CMAKE_CURRENT_SOURCE_DIR}")
# Optimising test code takes longer than it saves.
target_compile_options(marquet_test_settings INTERFACE -O0)

function(marquet_test_code target)
  marquet_enable_warnings(${target})
  # An assertion's macro takes a literal such as 3 for an int, whatever it is compared with.
  target_compile_options(${target} PRIVATE -Wno-sign-compare)
  # Programs are otherwise compiled with -fPIE, and could not share the libraries' header.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${target} PRIVATE -fPIC)
  marquet_compile_as_one(${target})
  marquet_share_precompiled_headers(${target} tests <gmock/gmock.h>)
endfunction()

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(marquet_test_support STATIC ${support})
target_link_libraries(marquet_test_support PUBLIC marquet_test_settings)
marquet_test_code(marquet_test_support)

file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(TRANSFORM tests REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
set(no_metadata_services
  AWS_EC2_METADATA_DISABLED=true AZURE_TOKEN_CREDENTIALS=EnvironmentCredential NO_GCE_CHECK=true)
foreach(folder IN LISTS folders)
  string(REPLACE / _ program ${folder}_test)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${program} ${sources})
  target_link_libraries(${program} PRIVATE marquet_test_support GTest::gmock_main)
  marquet_test_code(${program})
  add_test(NAME ${folder} COMMAND ${program} --gtest_brief=1)
  set_tests_properties(${folder} PROPERTIES TIMEOUT 900
    ENVIRONMENT "${no_metadata_services};TSAN_OPTIONS=die_after_fork=0")
endforeach()

# Again with the fallbacks of src/base/platform.hpp.
foreach(folder base cache storage)
  add_test(NAME ${folder}-posix COMMAND ${folder}_test --gtest_brief=1)
  set_tests_properties(${folder}-posix PROPERTIES TIMEOUT 900
    ENVIRONMENT "${no_metadata_services};TSAN_OPTIONS=die_after_fork=0;MARQUET_POSIX_ONLY=1")
endforeach()
