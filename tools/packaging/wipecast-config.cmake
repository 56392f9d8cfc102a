# find_package(wipecast) gives wipecast::node. COMPONENTS broker adds wipecast::broker, which needs SQLite.
include(CMakeFindDependencyMacro)
find_dependency(Threads)

# libzmq has no CMake package on Debian, and our headers include none of its own.
find_library(WIPECAST_LIBZMQ zmq)
if(NOT WIPECAST_LIBZMQ)
    set(wipecast_FOUND FALSE)
    set(wipecast_NOT_FOUND_MESSAGE "libzmq is missing; install it (libzmq3-dev on Debian), or set WIPECAST_LIBZMQ")
    return()
endif()
if(NOT TARGET wipecast::libzmq)
    add_library(wipecast::libzmq UNKNOWN IMPORTED)
    set_target_properties(wipecast::libzmq PROPERTIES IMPORTED_LOCATION "${WIPECAST_LIBZMQ}")
endif()

include("${CMAKE_CURRENT_LIST_DIR}/wipecast-targets.cmake")
set(wipecast_node_FOUND TRUE)

if("broker" IN_LIST wipecast_FIND_COMPONENTS AND EXISTS "${CMAKE_CURRENT_LIST_DIR}/wipecast-broker-targets.cmake")
    find_package(SQLite3 QUIET)
    if(SQLite3_FOUND)
        include("${CMAKE_CURRENT_LIST_DIR}/wipecast-broker-targets.cmake")
        set(wipecast_broker_FOUND TRUE)
    endif()
endif()

foreach(_wipecast_component IN LISTS wipecast_FIND_COMPONENTS)
    if(wipecast_FIND_REQUIRED_${_wipecast_component} AND NOT wipecast_${_wipecast_component}_FOUND)
        set(wipecast_FOUND FALSE)
        string(CONCAT wipecast_NOT_FOUND_MESSAGE "the component \"${_wipecast_component}\" is missing; there are node, "
            "and broker, which needs SQLite (libsqlite3-dev on Debian) and a build with WIPECAST_BUILD_PROGRAMS")
    endif()
endforeach()
