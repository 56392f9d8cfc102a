find_package(Boost 1.74 REQUIRED)
find_package(prometheus-cpp REQUIRED)
pkg_check_modules(LIBSODIUM REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(URIPARSER REQUIRED IMPORTED_TARGET liburiparser)

# The page and the OpenAPI file are built into the program.
set(embedded "#pragma once\n#include <string_view>\nnamespace wipecast::http::embedded {\n")
foreach(path broker/http/page/index.html broker/http/page/page.css broker/http/page/page.js docs/openapi.json)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${path})
    file(READ ${PROJECT_SOURCE_DIR}/${path} text)
    cmake_path(GET path FILENAME name)
    string(MAKE_C_IDENTIFIER ${name} name)
    string(APPEND embedded "inline constexpr std::string_view ${name} = R\"wipecast(${text})wipecast\";\n")
endforeach()
file(CONFIGURE OUTPUT embedded_files.hpp CONTENT "@embedded@}\n" @ONLY)

add_library(wipecast_http STATIC
    announcements.cpp exchange.cpp guard.cpp held_receipts.cpp json.cpp metrics.cpp server.cpp views.cpp)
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
