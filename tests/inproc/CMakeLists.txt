add_library(wipecast_test_cluster STATIC cluster.cpp relay.cpp transcript.cpp)
target_link_libraries(wipecast_test_cluster PUBLIC wipecast_test_main wipecast::node wipecast::broker wipecast_internal)
target_compile_options(wipecast_test_cluster PRIVATE -O0)

wipecast_add_test(inproc_tests
    SOURCES
        codes_test.cpp
        delivery_test.cpp
        durable_test.cpp
        failing_listener_test.cpp
        foreign_peer_test.cpp
        lifetime_test.cpp
        limits_test.cpp
        listener_model_test.cpp
        loss_test.cpp
        no_wait_test.cpp
        on_done_test.cpp
        outbox_test.cpp
        receipt_test.cpp
        reentry_test.cpp
    LIBRARIES wipecast_test_cluster)

# It replaces operator new, as the sanitizers do.
if(NOT WIPECAST_SANITIZE)
    wipecast_add_test(shortage_tests SOURCES cache_shortage_test.cpp shortage.cpp shortage_test.cpp LIBRARIES wipecast_test_cluster ${CMAKE_DL_LIBS})
endif()
