# What brings changes from elsewhere to the broker. It prints nothing, and handles no signal.
add_library(wipecast_sources STATIC pump/audience.cpp pump/pump.cpp)
target_include_directories(wipecast_sources PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(wipecast_sources PUBLIC wipecast::node)
if(WIPECAST_POSTGRES)
    find_package(Boost 1.74 REQUIRED)
    target_sources(wipecast_sources PRIVATE
        outbox/coverage.cpp
        outbox/database.cpp
        outbox/installation.cpp
        outbox/open_writers.cpp
        outbox/outbox_cursor.cpp
        outbox/outbox_survey.cpp
        outbox/outbox_table.cpp
        outbox/relay.cpp
        outbox/schema.cpp
        outbox/schema_parts.cpp
        outbox/watch_catalog.cpp
        outbox/watches.cpp
        outbox/watermarks.cpp)
    target_link_libraries(wipecast_sources PUBLIC wipecast_postgres PRIVATE Boost::headers)
endif()

# What `follow` does without I/O, apart so that the unit tests and the fuzzer need no libpq.
find_package(Boost 1.74 REQUIRED)
add_library(wipecast_follow_core STATIC follow/pgoutput.cpp follow/settings.cpp follow/snapshot.cpp follow/transactions.cpp)
target_include_directories(wipecast_follow_core PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(wipecast_follow_core PUBLIC wipecast_lib PRIVATE Boost::headers)
target_link_libraries(wipecast_sources PUBLIC wipecast_follow_core)
if(WIPECAST_POSTGRES)
    target_sources(wipecast_sources PRIVATE
        follow/catalog.cpp
        follow/follower.cpp
        follow/log_reader.cpp
        follow/log_stream.cpp
        follow/publication.cpp
        follow/server.cpp
        follow/table_watch.cpp)
endif()
