add_executable(exiting_node exiting_node.cpp)
target_link_libraries(exiting_node PRIVATE wipecast::node)
set_target_properties(exiting_node PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

add_library(slow_resolver MODULE slow_resolver.cpp)
target_link_libraries(slow_resolver PRIVATE ${CMAKE_DL_LIBS})

wipecast_add_test(fault_tests
    SOURCES address_test.cpp delivery_test.cpp examples_test.cpp listener_process.cpp shutdown_test.cpp
    LIBRARIES wipecast_test_support wipecast::node nlohmann_json::nlohmann_json)
target_compile_definitions(fault_tests PRIVATE
    WIPECAST_EXITING_NODE="$<TARGET_FILE:exiting_node>" WIPECAST_SLOW_RESOLVER="$<TARGET_FILE:slow_resolver>")
add_dependencies(fault_tests exiting_node own_state readme_example slow_resolver wait_for_receipt)
