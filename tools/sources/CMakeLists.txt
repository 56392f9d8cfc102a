# What brings changes from elsewhere to the broker. It prints nothing, and handles no signal.
add_library(wipecast_sources STATIC pump/audience.cpp pump/pump.cpp)
target_include_directories(wipecast_sources PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(wipecast_sources PUBLIC wipecast::node)
if(WIPECAST_POSTGRES)
    find_package(Boost 1.74 REQUIRED)
    target_sources(wipecast_sources PRIVATE
        outbox/database.cpp
        outbox/outbox_cursor.cpp
        outbox/outbox_table.cpp
        outbox/relay.cpp
        outbox/schema.cpp
        outbox/schema_parts.cpp)
    target_link_libraries(wipecast_sources PUBLIC wipecast_postgres PRIVATE Boost::headers)
endif()
