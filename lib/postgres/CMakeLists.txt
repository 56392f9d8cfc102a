# The connection that the broker's store and the CLI's relay share. Each takes the objects into itself.
add_library(wipecast_postgres OBJECT connection.cpp values.cpp)
target_include_directories(wipecast_postgres PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(wipecast_postgres PUBLIC wipecast_lib PostgreSQL::PostgreSQL)
target_compile_definitions(wipecast_postgres INTERFACE WIPECAST_POSTGRES)
set_target_properties(wipecast_postgres PROPERTIES POSITION_INDEPENDENT_CODE ON)
