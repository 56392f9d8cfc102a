wipecast_add_test(unit_tests
    SOURCES
        block_test.cpp
        codec_test.cpp
        endpoint_test.cpp
        limits_test.cpp
        text_test.cpp
    LIBRARIES wipecast_internal)
