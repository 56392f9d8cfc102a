# libcsv (Debian: libcsv-dev) has neither a CMake package nor a pkg-config file.
find_path(LIBCSV_INCLUDE_DIR csv.h REQUIRED)
find_library(LIBCSV_LIBRARY csv REQUIRED)
find_package(Iconv REQUIRED)

add_library(wipecast_input STATIC
    bad_line.cpp
    byte_source.cpp
    columns.cpp
    decoder.cpp
    event_input.cpp
    event_spool.cpp
    fields.cpp
    json_events.cpp
    json_feed.cpp
    parse_events.cpp
    row_splitter.cpp
    table_events.cpp
    table_start.cpp
    text_reader.cpp)
target_include_directories(wipecast_input PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(wipecast_input SYSTEM PRIVATE ${LIBCSV_INCLUDE_DIR})
target_link_libraries(wipecast_input
    PUBLIC wipecast_lib
    PRIVATE nlohmann_json::nlohmann_json Iconv::Iconv ${LIBCSV_LIBRARY})
