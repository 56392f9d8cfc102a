wipecast_add_test(allocation_tests
    SOURCES
        cache_test.cpp
        ../support/failing_allocations.cpp
    LIBRARIES wipecast_test_cluster)
