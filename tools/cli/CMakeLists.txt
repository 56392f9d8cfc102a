find_package(CURL 7.80 REQUIRED)

add_subdirectory(input)

add_executable(wipecast-cli
    announce_command.cpp
    audience.cpp
    command.cpp
    command_line.cpp
    console.cpp
    failures_command.cpp
    forward_command.cpp
    forwarder.cpp
    http_client.cpp
    http_target.cpp
    json_object.cpp
    keygen_command.cpp
    kylin_route.cpp
    latch.cpp
    line_writer.cpp
    listen_command.cpp
    listen_output.cpp
    listening.cpp
    log_command.cpp
    main.cpp
    relay_command.cpp
    reset_command.cpp
    sender.cpp
    shell_command.cpp
    status_command.cpp
    table.cpp
    tally.cpp
    ticket_window.cpp
    wording.cpp)
set_target_properties(wipecast-cli PROPERTIES OUTPUT_NAME wipecast)
target_include_directories(wipecast-cli PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(wipecast-cli
    PRIVATE wipecast::node wipecast_input CLI11::CLI11 CURL::libcurl nlohmann_json::nlohmann_json)
if(WIPECAST_POSTGRES)
    find_package(Boost 1.74 REQUIRED)
    target_sources(wipecast-cli PRIVATE
        relay/database.cpp
        relay/outbox_cursor.cpp
        relay/outbox_table.cpp
        relay/relay.cpp
        relay/schema.cpp
        relay/schema_parts.cpp)
    target_link_libraries(wipecast-cli PRIVATE wipecast_postgres Boost::headers)
endif()
# CLI11 runs once, and takes long to optimise.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)
