if(NOT WIPECAST_BUILD_FUZZERS)
    # Without libFuzzer they cannot be linked, but tools/lint needs their compile commands.
    add_library(wipecast_fuzz_sources OBJECT EXCLUDE_FROM_ALL
        events_fuzzer.cpp pgoutput_fuzzer.cpp text_fuzzer.cpp wire_fuzzer.cpp)
    target_link_libraries(wipecast_fuzz_sources PRIVATE wipecast_broker_config wipecast_input)
    # Each defines the same entry point.
    set_target_properties(wipecast_fuzz_sources PROPERTIES UNITY_BUILD OFF)
    return()
endif()

# wipecast_add_fuzzer(name LIBRARY...): the program fuzz-NAME, which tools/fuzz starts from seeds/NAME and NAME.dict.
function(wipecast_add_fuzzer name)
    add_executable(fuzz-${name} ${name}_fuzzer.cpp)
    target_link_libraries(fuzz-${name} PRIVATE wipecast_internal ${ARGN})
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
endfunction()

wipecast_add_fuzzer(events wipecast_input)
wipecast_add_fuzzer(pgoutput wipecast_follow_core)
wipecast_add_fuzzer(text wipecast_broker_config)
wipecast_add_fuzzer(wire wipecast::broker)
