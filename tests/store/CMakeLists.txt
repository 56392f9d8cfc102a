find_package(SQLite3 REQUIRED)

wipecast_add_test(store_tests
    SOURCES committer_test.cpp conformance_test.cpp elector_test.cpp file_test.cpp restart_test.cpp trouble_test.cpp
    LIBRARIES wipecast_test_support wipecast::node wipecast::broker wipecast_internal SQLite::SQLite3)
target_compile_definitions(store_tests PRIVATE WIPECAST_STORE_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
if(WIPECAST_POSTGRES)
    target_sources(store_tests PRIVATE shared_store_test.cpp)
    target_compile_definitions(store_tests PRIVATE WIPECAST_POSTGRES)
endif()
