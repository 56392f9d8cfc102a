find_package(CURL 7.80 REQUIRED)

add_subdirectory(input)

# What the purger decides, apart from its threads and connections.
add_library(wipecast_purge_core STATIC purge/purge_routes.cpp purge/purge_schedule.cpp purge/request_template.cpp)
target_include_directories(wipecast_purge_core PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(wipecast_purge_core PUBLIC wipecast_lib PRIVATE CURL::libcurl)

add_executable(wipecast-cli
    announce/sender.cpp
    announce/tally.cpp
    announce/ticket_window.cpp
    commands/announce.cpp
    commands/command.cpp
    commands/command_line.cpp
    commands/failures.cpp
    commands/follow.cpp
    commands/forget.cpp
    commands/forward.cpp
    commands/keygen.cpp
    commands/listen.cpp
    commands/log.cpp
    commands/purge.cpp
    commands/relay.cpp
    commands/reset.cpp
    commands/status.cpp
    commands/sync.cpp
    listen/forwarder.cpp
    listen/http_client.cpp
    listen/http_target.cpp
    listen/kylin_route.cpp
    listen/listen_output.cpp
    listen/listening.cpp
    listen/shell_command.cpp
    main.cpp
    output/console.cpp
    output/line_writer.cpp
    output/table.cpp
    output/wording.cpp
    purge/purger.cpp)
set_target_properties(wipecast-cli PROPERTIES OUTPUT_NAME wipecast)
target_include_directories(wipecast-cli PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(wipecast-cli
    PRIVATE wipecast::node wipecast_input wipecast_internal wipecast_json wipecast_purge_core wipecast_sources
        CLI11::CLI11 CURL::libcurl)
# CLI11 runs once, and takes long to optimise.
set_source_files_properties(commands/command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)
