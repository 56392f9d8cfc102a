add_library(wipecast_simulation STATIC
    broker.cpp
    caches.cpp
    cluster.cpp
    describe.cpp
    dispatcher.cpp
    evictor.cpp
    follower.cpp
    group_broker.cpp
    ledger.cpp
    lone_broker.cpp
    mix.cpp
    network.cpp
    node.cpp
    process.cpp
    promises/bounded.cpp
    promises/complete.cpp
    promises/durability.cpp
    promises/freshness.cpp
    promises/laggards.cpp
    promises/liveness.cpp
    promises/outside.cpp
    promises/pace.cpp
    promises/receipts.cpp
    promises/register.cpp
    promises/sources.cpp
    purger.cpp
    readers.cpp
    run.cpp
    shared_store.cpp
    sourced_database.cpp
    store.cpp
    store_link.cpp
    storm.cpp
    storm_durable.cpp
    world.cpp)
target_link_libraries(wipecast_simulation PUBLIC wipecast::broker wipecast::node wipecast_follow_core wipecast_internal)

add_executable(simulate main.cpp)
target_link_libraries(simulate PRIVATE wipecast_simulation)
set_target_properties(simulate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

if(WIPECAST_SANITIZE OR CMAKE_BUILD_TYPE STREQUAL "Debug")
    set(seeds 1-160)  # About the fewest in which every case comes up.
else()
    set(seeds 1-2000)
    # Any more takes longer to compile than it saves.
    target_compile_options(wipecast_simulation PRIVATE -O1)
endif()
add_test(NAME simulation COMMAND simulate --seeds ${seeds})
set_tests_properties(simulation PROPERTIES TIMEOUT 600)

wipecast_add_test(simulation_tests SOURCES ack_timeout_test.cpp durable_test.cpp replay_test.cpp scenarios_test.cpp sources_test.cpp LIBRARIES wipecast_simulation)
