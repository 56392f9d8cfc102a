find_package(SQLite3 REQUIRED)
find_package(tomlplusplus REQUIRED)

add_library(wipecast_broker STATIC
    core/absences.cpp
    core/broker_core.cpp
    core/broker_state.cpp
    core/durables.cpp
    core/entities.cpp
    core/grants.cpp
    core/guards.cpp
    core/intake.cpp
    core/laggards.cpp
    core/leadership.cpp
    core/log.cpp
    core/log_search.cpp
    core/reports.cpp
    core/retransmission.cpp
    core/rounds.cpp
    core/run_controller.cpp
    core/safe_points.cpp
    core/sessions.cpp
    core/settlement.cpp
    core/straggler_list.cpp
    core/subscriptions.cpp
    core/syncs.cpp
    election/elector.cpp
    runtime/broker.cpp
    runtime/cache_totals.cpp
    runtime/checks.cpp
    runtime/driver.cpp
    runtime/submissions.cpp
    store/committer.cpp
    store/sqlite.cpp
    store/sqlite_store.cpp
    store/store.cpp
    store/store_file.cpp
    transport/binding.cpp
    transport/channels.cpp
    transport/connection_shedder.cpp
    transport/gatekeeper.cpp)
add_library(wipecast::broker ALIAS wipecast_broker)
target_include_directories(wipecast_broker PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(wipecast_broker PUBLIC wipecast_lib PRIVATE SQLite::SQLite3 $<BUILD_INTERFACE:wipecast_internal>)
set_target_properties(wipecast_broker PROPERTIES POSITION_INDEPENDENT_CODE ON)
if(WIPECAST_POSTGRES)
    target_sources(wipecast_broker PRIVATE
        store/postgres/durable_table.cpp
        store/postgres/log_reader.cpp
        store/postgres/postgres_lease.cpp
        store/postgres/postgres_store.cpp
        store/postgres/schema.cpp
        $<TARGET_OBJECTS:wipecast_postgres>)
    target_compile_definitions(wipecast_broker PRIVATE WIPECAST_POSTGRES)
    target_link_libraries(wipecast_broker PRIVATE PostgreSQL::PostgreSQL)
endif()

add_library(wipecast_broker_config STATIC program/settings.cpp program/toml_files.cpp)
target_link_libraries(wipecast_broker_config PUBLIC wipecast::broker wipecast_internal PRIVATE tomlplusplus::tomlplusplus)

add_subdirectory(http)

add_executable(wipecast-broker program/flags.cpp program/http_setup.cpp program/main.cpp program/reload.cpp)
target_link_libraries(wipecast-broker PRIVATE wipecast_broker_config wipecast_http CLI11::CLI11 spdlog::spdlog)
# These run once, and take long to optimise.
target_compile_options(wipecast_broker_config PRIVATE -O0)
target_compile_options(wipecast-broker PRIVATE -O0)
