wipecast_add_test(safety_tests
    SOURCES
        broker_limits_test.cpp
        config_test.cpp
        keyed_broker.cpp
        keys_test.cpp
        pressure_test.cpp
        raw_peer.cpp
        revocation_test.cpp
        tap.cpp
    LIBRARIES wipecast_test_support wipecast_test_cluster)
