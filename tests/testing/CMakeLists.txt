# The C++ block of docs/testing.md is part of the suite, so it cannot go out of date.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/testing.md)
file(READ ${PROJECT_SOURCE_DIR}/docs/testing.md page)
if(NOT page MATCHES "```cpp\n([^`]*)```")
    message(FATAL_ERROR "docs/testing.md has no C++ example")
endif()
file(GENERATE OUTPUT page_example.cpp CONTENT "${CMAKE_MATCH_1}")

wipecast_add_test(testing_tests
    SOURCES cluster_test.cpp ${CMAKE_CURRENT_BINARY_DIR}/page_example.cpp
    LIBRARIES wipecast::testing)
