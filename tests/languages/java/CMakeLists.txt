include(${PROJECT_SOURCE_DIR}/node/bindings/java/java.cmake)
set(programs ${PROJECT_BINARY_DIR}/tests/bin)
set(quick_start -XX:TieredStopAtLevel=1 -XX:+UseSerialGC)

wipecast_add_java_program(agent_java ALL FOLDER ${programs} MAIN Agent SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/Agent.java
    OPTIONS ${quick_start})
wipecast_add_language(java)
