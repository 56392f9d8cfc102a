# wipecast_add_language(name): runs the scenarios against the program tests/bin/agent_<name>. See agent.py.
function(wipecast_add_language name)
    add_test(NAME ${name}_scenarios COMMAND ${WIPECAST_PYTHON} -B -m unittest -v scenarios_test
        WORKING_DIRECTORY ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
    set_tests_properties(${name}_scenarios PROPERTIES TIMEOUT 300 LABELS languages ENVIRONMENT
        "PROGRAMS=${PROJECT_BINARY_DIR}/bin;AGENT=${PROJECT_BINARY_DIR}/tests/bin/agent_${name};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/ecosystem")
endfunction()

add_executable(agent_cpp agent.cpp)
target_link_libraries(agent_cpp PRIVATE wipecast::node)
target_compile_options(agent_cpp PRIVATE -O0)
set_target_properties(agent_cpp PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
wipecast_add_language(cpp)

foreach(language IN LISTS wipecast_languages)
    add_subdirectory(${language})
endforeach()
