wipecast_add_test(cache_tests
    SOURCES
        batch_test.cpp
        dependency_test.cpp
        eviction_test.cpp
        fork_test.cpp
        freshness_test.cpp
        get_test.cpp
        listeners_test.cpp
        loads_test.cpp
        lookup_test.cpp
        memory_test.cpp
        nesting_test.cpp
        options_test.cpp
        table.cpp
        threads_test.cpp
        verify_test.cpp
    LIBRARIES wipecast_test_cluster)
