# The JSON that the broker and the CLI share. It is for the programs only: no installed library links it.
add_library(wipecast_json STATIC forms.cpp)
target_include_directories(wipecast_json PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(wipecast_json PUBLIC wipecast_lib nlohmann_json::nlohmann_json)
