# The C interface: libwipecast.so, and the same as a static library for the language packages.
add_library(wipecast_c_objects OBJECT
    boundary.cpp
    cache.cpp
    calls.cpp
    host_node.cpp
    listener.cpp
    loads.cpp
    lookup.cpp
    node.cpp
    notice.cpp
    options.cpp
    queue.cpp
    ticket.cpp
    waiting_thread.cpp)
target_include_directories(wipecast_c_objects PRIVATE include)
target_link_libraries(wipecast_c_objects PRIVATE wipecast_node wipecast_internal)

add_library(wipecast_c_static STATIC $<TARGET_OBJECTS:wipecast_c_objects>)
add_library(wipecast_c SHARED $<TARGET_OBJECTS:wipecast_c_objects>)
add_library(wipecast::c ALIAS wipecast_c)
foreach(library wipecast_c wipecast_c_static)
    target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
    target_link_libraries(${library} PRIVATE $<BUILD_INTERFACE:wipecast_node>)
endforeach()
set_target_properties(wipecast_c_objects wipecast_c_static PROPERTIES POSITION_INDEPENDENT_CODE ON)
set_target_properties(wipecast_c PROPERTIES OUTPUT_NAME wipecast SOVERSION 1 VERSION 1.0.0 LINK_DEPENDS
    ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# A node's threads may outlive a dlclose.
target_link_options(wipecast_c PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" LINKER:-z,nodelete)

# For a module that links wipecast_c_static, and must not meet another copy of the library in the same process.
function(wipecast_hide_symbols module)
    set_target_properties(${module} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
    target_link_options(${module} PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete)
endfunction()
