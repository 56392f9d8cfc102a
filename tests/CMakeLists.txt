find_package(doctest REQUIRED)

add_library(wipecast_test_main STATIC main.cpp)
target_link_libraries(wipecast_test_main PUBLIC doctest::doctest)
target_include_directories(wipecast_test_main PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(wipecast_test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
if(WIPECAST_SANITIZE)
    target_compile_definitions(wipecast_test_main PUBLIC WIPECAST_SANITIZED)
endif()

# wipecast_add_test(name SOURCES ... LIBRARIES ...): one doctest program, run as one CTest test.
function(wipecast_add_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
    add_executable(${name} ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE wipecast_test_main ${arg_LIBRARIES})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
    # Optimising assertions takes longer than running them.
    target_compile_options(${name} PRIVATE -O0)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

add_subdirectory(support)
if(NOT WIPECAST_SANITIZE STREQUAL "thread")
    # These run on one thread.
    add_subdirectory(unit)
    add_subdirectory(input)
    add_subdirectory(simulation)
endif()
add_subdirectory(inproc)
add_subdirectory(cli)
add_subdirectory(faults)
add_subdirectory(cache)
add_subdirectory(staleness)
