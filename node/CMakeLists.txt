add_library(wipecast_node STATIC
    api/broadcaster.cpp
    api/cache.cpp
    api/instance.cpp
    api/load.cpp
    api/lookup.cpp
    api/source.cpp
    api/subscription.cpp
    api/ticket.cpp
    cache/cache_core.cpp
    cache/cache_group.cpp
    cache/contents.cpp
    cache/dependents.cpp
    cache/eviction_policy.cpp
    cache/load_table.cpp
    cache/loading.cpp
    cache/lookup_core.cpp
    cache/places.cpp
    cache/recent_changes.cpp
    cache/storage.cpp
    cache/verifier.cpp
    cache/waits.cpp
    core/backlog.cpp
    core/chunk_outcome.cpp
    core/events_channel.cpp
    core/freshness_monitor.cpp
    core/inbox.cpp
    core/inbox_collapse.cpp
    core/inbox_durable.cpp
    core/node_core.cpp
    core/outbox.cpp
    core/session.cpp
    core/sources.cpp
    core/subscriber.cpp
    core/syncs.cpp
    delivery/job_delivery.cpp
    delivery/listener_map.cpp
    delivery/registration.cpp
    runtime/cache_driver.cpp
    runtime/collector.cpp
    runtime/completer.cpp
    runtime/dispatcher.cpp
    runtime/driver.cpp
    runtime/listener_invoker.cpp
    runtime/lookup_driver.cpp
    runtime/node.cpp
    runtime/node_lifetime.cpp
    runtime/notifier.cpp
    runtime/queries.cpp
    transport/handshake_watch.cpp
    transport/link.cpp
    transport/resolver.cpp)
add_library(wipecast::node ALIAS wipecast_node)
target_include_directories(wipecast_node PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(wipecast_node PUBLIC wipecast_lib PRIVATE $<BUILD_INTERFACE:wipecast_internal>)
set_target_properties(wipecast_node PROPERTIES POSITION_INDEPENDENT_CODE ON)

if(WIPECAST_BUILD_C OR WIPECAST_BUILD_PYTHON OR WIPECAST_BUILD_JAVA OR WIPECAST_BUILD_JS)
    add_subdirectory(c)
endif()
