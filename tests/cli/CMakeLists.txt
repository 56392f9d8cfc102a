wipecast_add_test(cli_tests
    SOURCES announce_test.cpp cli.cpp lease_test.cpp listen_test.cpp status_test.cpp terminal_test.cpp usage_test.cpp
    LIBRARIES wipecast_test_support nlohmann_json::nlohmann_json)
target_compile_definitions(cli_tests PRIVATE WIPECAST_EXPECTED_VERSION="${PROJECT_VERSION}")
