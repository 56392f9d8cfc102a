find_package(PkgConfig REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
# The workload is paced, so optimising it would only lengthen the build.
add_compile_options(-O0)

add_library(staleness_workload STATIC database.cpp journal.cpp workload.cpp)
target_include_directories(staleness_workload PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(staleness_workload PUBLIC SQLite::SQLite3 Threads::Threads)

add_executable(staleness_wipecast_node wipecast_node.cpp)
target_link_libraries(staleness_wipecast_node PRIVATE staleness_workload wipecast_asio)

add_executable(staleness_hosted_node hosted_node.cpp)
target_link_libraries(staleness_hosted_node PRIVATE staleness_workload)

add_library(staleness_trial STATIC
    announcer.cpp
    commit_verdict.cpp
    contestant.cpp
    failover_report.cpp
    failover_trial.cpp
    failover_verdict.cpp
    failovers.cpp
    faults.cpp
    group_member.cpp
    nodes.cpp
    trial.cpp
    verdict.cpp)
target_link_libraries(staleness_trial PUBLIC staleness_workload wipecast_test_support wipecast::node)
target_compile_definitions(staleness_trial PRIVATE WIPECAST_NODE_DIRECTORY="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
    WIPECAST_LANGUAGES="$<JOIN:${wipecast_languages}, >")
add_dependencies(staleness_trial staleness_wipecast_node staleness_hosted_node)

wipecast_add_test(staleness_tests
    SOURCES commit_verdict_test.cpp database_test.cpp failover_verdict_test.cpp short_form_test.cpp verdict_test.cpp
    LIBRARIES staleness_trial)
if(NOT WIPECAST_POSTGRES)
    return()
endif()

target_sources(staleness_workload PRIVATE item_table.cpp)
target_link_libraries(staleness_workload PRIVATE PostgreSQL::PostgreSQL)
target_compile_definitions(staleness_workload PRIVATE WIPECAST_POSTGRES)
target_sources(staleness_trial PRIVATE commit_faults.cpp commit_trial.cpp deployment.cpp writers.cpp)
target_sources(staleness_tests PRIVATE commit_test.cpp failover_test.cpp)

# Only tools/staleness builds the rest.
add_executable(staleness_long_form EXCLUDE_FROM_ALL commit_report.cpp long_form.cpp)
target_link_libraries(staleness_long_form PRIVATE staleness_trial CLI11::CLI11)

pkg_check_modules(hiredis QUIET IMPORTED_TARGET hiredis)
if(hiredis_FOUND)
    add_executable(staleness_redis_node EXCLUDE_FROM_ALL redis_node.cpp)
    target_link_libraries(staleness_redis_node PRIVATE staleness_workload PkgConfig::hiredis)
    add_executable(staleness_redis_bridge EXCLUDE_FROM_ALL redis_bridge.cpp)
    target_link_libraries(staleness_redis_bridge PRIVATE staleness_workload wipecast_postgres PkgConfig::hiredis)
endif()
