set(WIPECAST_NEWER_BOOST "" CACHE PATH "The include folder of Boost 1.77 or later, to build the Asio test with it too")

# Asio is slow to compile, so one file holds all that includes it.
wipecast_add_test(asio_tests SOURCES asio_test.cpp LIBRARIES wipecast_test_cluster wipecast_test_support wipecast_asio)
if(WIPECAST_POSTGRES)
    target_sources(asio_tests PRIVATE async_server_test.cpp)
    add_dependencies(asio_tests async_server)
endif()

# Cancellation needs Boost 1.77, which is newer than Debian's default. tools/release-check builds and runs this.
if(WIPECAST_NEWER_BOOST)
    add_executable(asio_newer_boost_tests EXCLUDE_FROM_ALL asio_test.cpp)
    target_include_directories(asio_newer_boost_tests SYSTEM BEFORE PRIVATE ${WIPECAST_NEWER_BOOST})
    target_compile_definitions(asio_newer_boost_tests PRIVATE WIPECAST_EXPECT_CANCELLATION)
    target_compile_options(asio_newer_boost_tests PRIVATE -O0)
    target_link_libraries(asio_newer_boost_tests PRIVATE wipecast_test_cluster)
    set_target_properties(asio_newer_boost_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endif()
