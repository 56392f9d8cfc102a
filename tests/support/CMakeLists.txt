find_package(Threads REQUIRED)

add_library(wipecast_test_support STATIC
    broker_process.cpp
    port.cpp
    postgres_process.cpp
    process.cpp
    programs.cpp
    proxy.cpp
    temp_directory.cpp)
target_link_libraries(wipecast_test_support PUBLIC wipecast_test_main Threads::Threads)
target_compile_definitions(wipecast_test_support PRIVATE
    WIPECAST_PROGRAM_DIRECTORY="${PROJECT_BINARY_DIR}/bin" WIPECAST_POSTGRES_SCRIPT="${PROJECT_SOURCE_DIR}/tools/postgres")
target_compile_options(wipecast_test_support PRIVATE -O0)
add_dependencies(wipecast_test_support wipecast-broker wipecast-cli)
