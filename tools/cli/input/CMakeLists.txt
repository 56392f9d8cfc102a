# libcsv (Debian: libcsv-dev) has neither a CMake package nor a pkg-config file.
find_path(LIBCSV_INCLUDE_DIR csv.h REQUIRED)
find_library(LIBCSV_LIBRARY csv REQUIRED)

add_library(wipecast_input STATIC
    columns.cpp
    event_file.cpp
    event_input.cpp
    json_events.cpp
    record.cpp
    table_events.cpp
    table_row.cpp
    table_start.cpp
    text_reader.cpp)
target_include_directories(wipecast_input PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(wipecast_input SYSTEM PRIVATE ${LIBCSV_INCLUDE_DIR})
target_link_libraries(wipecast_input
    PUBLIC wipecast_lib
    PRIVATE nlohmann_json::nlohmann_json ${LIBCSV_LIBRARY})
