find_package(Boost 1.74 REQUIRED)
find_package(prometheus-cpp REQUIRED)
pkg_check_modules(LIBSODIUM REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(URIPARSER REQUIRED IMPORTED_TARGET liburiparser)

# The page and the OpenAPI file are built into the program.
set(embedded "#pragma once\n#include <string_view>\nnamespace wipecast::http::embedded {\n")
# embed(name FILE...): the text of the files, one after another.
function(embed name)
    string(APPEND embedded "inline constexpr std::string_view ${name} = R\"wipecast(")
    foreach(path IN LISTS ARGN)
        cmake_path(ABSOLUTE_PATH path)
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
        file(READ ${path} text)
        string(APPEND embedded "${text}")
    endforeach()
    set(embedded "${embedded})wipecast\";\n" PARENT_SCOPE)
endfunction()
embed(index_html page/index.html)
embed(page_css page/page.css)
embed(page_js page/common.js page/events.js page/announce.js page/charts.js page/page.js)
embed(openapi_json ${PROJECT_SOURCE_DIR}/docs/openapi.json)
file(CONFIGURE OUTPUT embedded_files.hpp CONTENT "@embedded@}\n" @ONLY)

add_library(wipecast_http STATIC
    announcements.cpp exchange.cpp guard.cpp held_receipts.cpp json.cpp metrics.cpp query.cpp server.cpp views.cpp)
target_include_directories(wipecast_http SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(wipecast_http
    PUBLIC wipecast::broker wipecast_internal
    PRIVATE wipecast_json Boost::headers PkgConfig::LIBSODIUM PkgConfig::URIPARSER prometheus-cpp::core)
if(NOT WIPECAST_SANITIZE AND NOT CMAKE_BUILD_TYPE STREQUAL "Debug")
    # Any more doubles the time to compile Beast, for requests that mostly wait.
    target_compile_options(wipecast_http PRIVATE -O1)
endif()
if(WIPECAST_SANITIZE STREQUAL "thread")
    # ThreadSanitizer cannot follow a fence. Asio also locks, which it can.
    target_compile_definitions(wipecast_http PRIVATE BOOST_ASIO_DISABLE_FENCED_BLOCK)
endif()
