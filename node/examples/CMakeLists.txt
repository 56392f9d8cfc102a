# A page's first block in that language is a program too, so it cannot go out of date.
function(write_example_of page language file)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${page})
    file(READ ${PROJECT_SOURCE_DIR}/${page} text)
    if(NOT text MATCHES "```${language}\n([^`]*)```")
        message(FATAL_ERROR "${page} has no ${language} block")
    endif()
    file(GENERATE OUTPUT ${file} CONTENT "${CMAKE_MATCH_1}")
endfunction()

write_example_of(README.md cpp readme_example.cpp)
add_executable(readme_example ${CMAKE_CURRENT_BINARY_DIR}/readme_example.cpp)
target_link_libraries(readme_example PRIVATE wipecast::node)

foreach(example coherent_cache own_state wait_for_receipt)
    add_executable(${example} ${example}.cpp)
    target_link_libraries(${example} PRIVATE wipecast::node)
endforeach()

# What our own users of <wipecast/asio.hpp> link.
find_package(Boost 1.74 REQUIRED)
add_library(wipecast_asio INTERFACE)
target_link_libraries(wipecast_asio INTERFACE wipecast::node Boost::headers)
# Asio 1.74 does not detect clang's coroutines, and clang-tidy reads these commands too.
target_compile_definitions(wipecast_asio INTERFACE BOOST_ASIO_HAS_CO_AWAIT BOOST_ASIO_HAS_STD_COROUTINE)
if(WIPECAST_SANITIZE STREQUAL "thread")
    # ThreadSanitizer cannot follow a fence. Asio also locks, which it can.
    target_compile_definitions(wipecast_asio INTERFACE BOOST_ASIO_DISABLE_FENCED_BLOCK)
endif()

if(WIPECAST_POSTGRES)
    add_executable(postgres_cache postgres_cache.cpp)
    target_link_libraries(postgres_cache PRIVATE wipecast::node PostgreSQL::PostgreSQL)

    add_executable(async_server async_server.cpp)
    target_link_libraries(async_server PRIVATE wipecast_asio PostgreSQL::PostgreSQL)
    # Asio is slow to optimise, and every build has this example.
    target_compile_options(async_server PRIVATE -O0)
endif()

if(TARGET wipecast::c)
    enable_language(C)
    add_executable(c_cache c_cache.c)
    write_example_of(docs/c.md c c_page_example.c)
    add_executable(c_page_example ${CMAKE_CURRENT_BINARY_DIR}/c_page_example.c)
    foreach(example c_cache c_page_example)
        target_link_libraries(${example} PRIVATE wipecast::c)
        set_target_properties(${example} PROPERTIES C_STANDARD 99 UNITY_BUILD OFF)
    endforeach()
endif()
