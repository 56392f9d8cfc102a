find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBZMQ REQUIRED IMPORTED_TARGET GLOBAL libzmq)
# These are headers only, and no public header includes them.
find_path(CPPZMQ_INCLUDE_DIR zmq.hpp REQUIRED)
find_path(MSGPACK_INCLUDE_DIR msgpack.hpp REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(UTFCPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)

add_library(wipecast_lib STATIC
    net/context.cpp
    net/curve.cpp
    net/endpoint.cpp
    net/keys.cpp
    net/socket.cpp
    os/clock.cpp
    os/fork_guard.cpp
    os/quick_clock.cpp
    os/random.cpp
    os/resources.cpp
    os/thread.cpp
    os/waker.cpp
    text/nearest_name.cpp
    text/text.cpp
    text/text_decoder.cpp
    text/text_file.cpp
    text/unheard.cpp
    text/utf8.cpp
    wire/block.cpp
    wire/code.cpp
    wire/codec.cpp
    wire/event.cpp
    wire/guard_checks.cpp
    wire/limits.cpp
    wire/value_list.cpp)
target_include_directories(wipecast_lib
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(wipecast_lib SYSTEM PRIVATE ${CPPZMQ_INCLUDE_DIR} ${MSGPACK_INCLUDE_DIR} ${UTFCPP_INCLUDE_DIR})
target_compile_features(wipecast_lib PUBLIC cxx_std_20)
target_compile_definitions(wipecast_lib PRIVATE MSGPACK_NO_BOOST WIPECAST_VERSION="${PROJECT_VERSION}")
target_link_libraries(wipecast_lib
    PRIVATE $<BUILD_INTERFACE:PkgConfig::LIBZMQ> $<INSTALL_INTERFACE:wipecast::libzmq>
    PUBLIC Threads::Threads)
set_target_properties(wipecast_lib PROPERTIES POSITION_INDEPENDENT_CODE ON)

# For our own code that includes the private headers.
add_library(wipecast_internal INTERFACE)
target_include_directories(wipecast_internal INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(wipecast_internal SYSTEM INTERFACE ${CPPZMQ_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_link_libraries(wipecast_internal INTERFACE wipecast_lib PkgConfig::LIBZMQ)
