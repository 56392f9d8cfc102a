include(${PROJECT_SOURCE_DIR}/node/bindings/java/java.cmake)
set(programs ${PROJECT_BINARY_DIR}/tests/bin)
set(quick_start -XX:TieredStopAtLevel=1 -XX:+UseSerialGC)

wipecast_add_java_program(agent_java ALL FOLDER ${programs} MAIN Agent SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/Agent.java
    OPTIONS ${quick_start})
wipecast_add_language(java)

wipecast_find_jars(libraries apiguardian-api junit-jupiter-api junit-jupiter-engine junit-platform-commons
    junit-platform-console junit-platform-engine junit-platform-launcher junit-platform-reporting opentest4j
    opentest4j-reporting-events opentest4j-reporting-schema picocli
    commons-logging spring3-aop spring3-beans spring3-context spring3-core spring3-expression spring3-transaction)
file(GLOB sources CONFIGURE_DEPENDS junit/*.java)
# Spring 4 makes its proxies through java.lang. The fixed heap is for MemoryTest.
wipecast_add_java_program(junit_java ALL FOLDER ${programs} MAIN org.junit.platform.console.ConsoleLauncher
    SOURCES ${sources} CLASSPATH ${libraries}
    OPTIONS ${quick_start} --add-opens=java.base/java.lang=ALL-UNNAMED -Xms128m -Xmx128m -XX:+AlwaysPreTouch)

# wipecast_add_junit_test(name label CLASS...)
function(wipecast_add_junit_test name label)
    list(TRANSFORM ARGN PREPEND --select-class=)
    add_test(NAME ${name} COMMAND ${programs}/junit_java --disable-banner --disable-ansi-colors --fail-if-no-tests ${ARGN}
        WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES TIMEOUT 900 LABELS ${label}
        ENVIRONMENT DISTRIBUTED=${PROJECT_BINARY_DIR}/dist/wipecast-${PROJECT_VERSION})
endfunction()

wipecast_add_junit_test(java_tests languages CacheTest ListenerTest ManualTest ProcessTest SpringTest)
wipecast_add_junit_test(java_memory_test slow MemoryTest)
wipecast_add_junit_test(java_install_test slow InstallTest)
add_test(NAME java_package COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target package_java)
set_tests_properties(java_package PROPERTIES LABELS slow FIXTURES_SETUP java_package RUN_SERIAL ON)
set_tests_properties(java_install_test PROPERTIES FIXTURES_REQUIRED java_package)
