# One program for each folder that has *_test.cpp files, with the folder's other sources.
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(marquet_test_settings INTERFACE)
target_include_directories(marquet_test_settings INTERFACE . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(marquet_test_settings INTERFACE
  marquet::marquet GTest::gmock rapidcheck ${MARQUET_CORE_DEPENDENCIES} ${MARQUET_DEPENDENCIES})
# Optimising test code takes longer than it saves.
target_compile_options(marquet_test_settings INTERFACE -O0)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(marquet_test_support STATIC ${support})
target_link_libraries(marquet_test_support PUBLIC marquet_test_settings)

file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM tests REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_test ${sources})
  target_link_libraries(${folder}_test PRIVATE marquet_test_support GTest::gmock_main)
  add_test(NAME ${folder} COMMAND ${folder}_test --gtest_brief=1)
  set_tests_properties(${folder} PROPERTIES TIMEOUT 900 ENVIRONMENT AWS_EC2_METADATA_DISABLED=true)
endforeach()
