# The Java package: one jar, with the native library inside.
include(java.cmake)
set(stage ${PROJECT_BINARY_DIR}/bindings/java)
set(jar ${stage}/wipecast.jar)

# FindJNI would want JAVA_HOME and libjvm, and only the headers are needed.
file(REAL_PATH ${Java_JAVAC_EXECUTABLE} javac)
cmake_path(GET javac PARENT_PATH jdk_programs)
cmake_path(GET jdk_programs PARENT_PATH jdk)
# The name has the processor as Java's os.arch gives it.
string(REPLACE x86_64 amd64 processor ${CMAKE_SYSTEM_PROCESSOR})
add_library(wipecast_jni MODULE jni/java_types.cpp jni/native.cpp)
target_include_directories(wipecast_jni SYSTEM PRIVATE ${jdk}/include ${jdk}/include/linux)
target_link_libraries(wipecast_jni PRIVATE wipecast_c_static)
wipecast_hide_symbols(wipecast_jni)
set_target_properties(wipecast_jni PROPERTIES OUTPUT_NAME wipecast-linux-${processor} SKIP_BUILD_RPATH ON
    LIBRARY_OUTPUT_DIRECTORY ${stage}/resources/org/wipecast)

wipecast_find_jars(spring spring3-aop spring3-beans spring3-context spring3-core spring3-transaction)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.java)
wipecast_compile_java(${stage}/classes SOURCES ${sources} CLASSPATH ${spring})

configure_file(pom.xml.in ${stage}/wipecast.pom @ONLY)
configure_file(README.md ${stage}/resources/META-INF/README.md COPYONLY)
configure_file(${PROJECT_SOURCE_DIR}/LICENSE ${stage}/resources/META-INF/LICENSE COPYONLY)
file(CONFIGURE OUTPUT ${stage}/manifest
    CONTENT "Automatic-Module-Name: org.wipecast\nImplementation-Version: ${PROJECT_VERSION}\n")
add_custom_command(OUTPUT ${jar}
    COMMAND ${Java_JAR_EXECUTABLE} --create --file ${jar} --manifest ${stage}/manifest
        -C ${stage}/classes . -C ${stage}/resources .
    DEPENDS wipecast_jni ${stage}/classes.stamp ${stage}/manifest README.md VERBATIM)
add_custom_target(wipecast_java ALL DEPENDS ${jar})
set_target_properties(wipecast_java PROPERTIES JAR ${jar})

set(dist ${PROJECT_BINARY_DIR}/dist)
add_custom_target(package_java
    COMMAND ${CMAKE_COMMAND} -E make_directory ${dist}
    COMMAND ${CMAKE_COMMAND} -E copy ${jar} ${dist}/wipecast-${PROJECT_VERSION}.jar
    COMMAND ${CMAKE_COMMAND} -E copy ${stage}/wipecast.pom ${dist}/wipecast-${PROJECT_VERSION}.pom VERBATIM)
add_dependencies(package_java wipecast_java)

# The driver is needed only to run it.
wipecast_add_java_program(price_java ALL FOLDER ${PROJECT_BINARY_DIR}/bin MAIN Price
    SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/example/price.java
    OPTIONS -XX:TieredStopAtLevel=1 RUNTIME /usr/share/java/postgresql.jar)

if(WIPECAST_BUILD_PROGRAMS)
    wipecast_add_java_program(hits_java FOLDER ${PROJECT_BINARY_DIR}/bin MAIN Hits
        SOURCES ${PROJECT_SOURCE_DIR}/tools/benchmark/languages/java/Hits.java CLASSPATH /usr/share/java/caffeine.jar)
    add_dependencies(hits_java wipecast-broker)
endif()
