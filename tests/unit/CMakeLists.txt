wipecast_add_test(unit_tests
    SOURCES
        block_test.cpp
        cache_totals_test.cpp
        codec_test.cpp
        durables_test.cpp
        endpoint_test.cpp
        follow_test.cpp
        growth_test.cpp
        guard_advice_test.cpp
        held_receipts_test.cpp
        laggards_test.cpp
        leadership_test.cpp
        limits_test.cpp
        node_core_test.cpp
        outbox_cursor_test.cpp
        protocol_page_test.cpp
        quick_clock_test.cpp
        run_controller_test.cpp
        storage_test.cpp
        straggler_list_test.cpp
        text_decoder_test.cpp
        text_test.cpp
        ${PROJECT_SOURCE_DIR}/tools/sources/outbox/outbox_cursor.cpp
    LIBRARIES wipecast::broker wipecast::node wipecast_follow_core wipecast_http wipecast_internal)
target_compile_definitions(unit_tests PRIVATE WIPECAST_PROTOCOL_PAGE="${PROJECT_SOURCE_DIR}/docs/protocol.md")
