# The README's first C++ block is a program too, so it cannot go out of date.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md)
file(READ ${PROJECT_SOURCE_DIR}/README.md readme)
if(NOT readme MATCHES "```cpp\n([^`]*)```")
    message(FATAL_ERROR "README.md has no C++ example")
endif()
file(GENERATE OUTPUT readme_example.cpp CONTENT "${CMAKE_MATCH_1}")

add_executable(readme_example ${CMAKE_CURRENT_BINARY_DIR}/readme_example.cpp)
target_link_libraries(readme_example PRIVATE wipecast::node)

foreach(example coherent_cache own_state wait_for_receipt)
    add_executable(${example} ${example}.cpp)
    target_link_libraries(${example} PRIVATE wipecast::node)
endforeach()
