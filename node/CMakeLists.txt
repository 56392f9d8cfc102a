add_library(wipecast_node STATIC
    broadcaster.cpp
    cache/cache.cpp
    cache/cache_core.cpp
    cache/cache_driver.cpp
    cache/cache_group.cpp
    cache/contents.cpp
    cache/recent_changes.cpp
    cache/shelf.cpp
    cache/waits.cpp
    core/backlog.cpp
    core/events_channel.cpp
    core/fate.cpp
    core/freshness_monitor.cpp
    core/inbox.cpp
    core/node_core.cpp
    core/outbox.cpp
    core/session.cpp
    core/subscriber.cpp
    dispatcher.cpp
    driver.cpp
    fork_guard.cpp
    handshake_watch.cpp
    link.cpp
    listener_map.cpp
    node.cpp
    notifier.cpp
    queries.cpp
    resolver.cpp
    round.cpp
    subscription.cpp
    ticket.cpp)
add_library(wipecast::node ALIAS wipecast_node)
target_include_directories(wipecast_node PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(wipecast_node PUBLIC wipecast_lib PRIVATE $<BUILD_INTERFACE:wipecast_internal>)
set_target_properties(wipecast_node PROPERTIES POSITION_INDEPENDENT_CODE ON)
