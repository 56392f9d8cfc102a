wipecast_add_test(inproc_tests
    SOURCES
        cluster.cpp
        delivery_test.cpp
        failing_listener_test.cpp
        foreign_peer_test.cpp
        lifetime_test.cpp
        limits_test.cpp
        listener_model_test.cpp
        loss_test.cpp
        outbox_test.cpp
        receipt_test.cpp
        reentry_test.cpp
        relay.cpp
        transcript.cpp
    LIBRARIES wipecast::node wipecast::broker wipecast_internal)
