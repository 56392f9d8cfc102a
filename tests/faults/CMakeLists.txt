add_executable(exiting_node exiting_node.cpp)
target_link_libraries(exiting_node PRIVATE wipecast::node)
set_target_properties(exiting_node PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

# Its destructors run after those of the program that links it.
add_library(late_library SHARED late_library.cpp)
target_include_directories(late_library PRIVATE ${PROJECT_SOURCE_DIR})

add_executable(process_trial trial/exits.cpp trial/forks.cpp trial/main.cpp trial/shortages.cpp)
target_include_directories(process_trial PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(process_trial PRIVATE wipecast::node wipecast::broker late_library)
target_compile_options(process_trial PRIVATE -O0)
set_target_properties(process_trial PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

add_library(slow_resolver MODULE slow_resolver.cpp)
target_link_libraries(slow_resolver PRIVATE ${CMAKE_DL_LIBS})

wipecast_add_test(fault_tests
    SOURCES address_test.cpp delivery_test.cpp examples_test.cpp listener_process.cpp process_test.cpp shutdown_test.cpp
    LIBRARIES wipecast_test_support wipecast::node nlohmann_json::nlohmann_json)
target_compile_definitions(fault_tests PRIVATE
    WIPECAST_PROCESS_TRIAL="$<TARGET_FILE:process_trial>"
    WIPECAST_EXITING_NODE="$<TARGET_FILE:exiting_node>" WIPECAST_SLOW_RESOLVER="$<TARGET_FILE:slow_resolver>")
add_dependencies(fault_tests exiting_node own_state process_trial readme_example slow_resolver wait_for_receipt)
