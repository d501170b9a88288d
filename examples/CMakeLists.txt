# A project of its own, as a user's would be. `examples/run` builds it against an installed marquet.
cmake_minimum_required(VERSION 3.25)
project(marquet_examples LANGUAGES CXX)

find_package(marquet 0.1 REQUIRED)
enable_testing()

function(add_example name library expected_output)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE ${library})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected_output}" TIMEOUT 120)
endfunction()

add_example(custom_source marquet::core "^event 31415\n")
add_example(custom_reader marquet::core "\nevent 31415: 0 requests, 0 pages decompressed\n$")
add_example(coroutine_reader marquet::marquet "^500 lookups at once found 500 right rows\n$")
