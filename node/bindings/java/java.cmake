# How Java is compiled and launched, for the package, its tests and its benchmark.
find_package(Java 17 REQUIRED COMPONENTS Development)

# wipecast_find_jars(variable NAME...): the paths of the system's jars.
function(wipecast_find_jars variable)
    set(jars)
    foreach(name IN LISTS ARGN)
        find_file(WIPECAST_JAR_${name} ${name}.jar PATHS /usr/share/java /usr/local/share/java REQUIRED)
        list(APPEND jars ${WIPECAST_JAR_${name}})
    endforeach()
    set(${variable} ${jars} PARENT_SCOPE)
endfunction()

# wipecast_compile_java(folder SOURCES ... CLASSPATH ... DEPENDS ...): the classes, and then the file <folder>.stamp.
# The lint "path" is off because the manifests of Debian's jars name optional jars that are not installed.
function(wipecast_compile_java folder)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;CLASSPATH;DEPENDS")
    list(JOIN arg_CLASSPATH : classpath)
    add_custom_command(OUTPUT ${folder}.stamp
        COMMAND ${CMAKE_COMMAND} -E rm -rf ${folder}
        COMMAND ${Java_JAVAC_EXECUTABLE} -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC --release 17 -encoding UTF-8 -g
            -proc:none -Xlint:all,-path $<$<BOOL:${WIPECAST_WARNINGS_AS_ERRORS}>:-Werror> -cp ${classpath} -d ${folder}
            ${arg_SOURCES}
        COMMAND ${CMAKE_COMMAND} -E touch ${folder}.stamp
        DEPENDS ${arg_SOURCES} ${arg_DEPENDS} COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

# wipecast_add_java_program(name FOLDER dir MAIN class [ALL] SOURCES ... CLASSPATH ... RUNTIME ... OPTIONS ...): a
# target, and a script of that name in the folder, which runs the class. RUNTIME jars are not needed to compile it.
function(wipecast_add_java_program name)
    cmake_parse_arguments(PARSE_ARGV 1 arg ALL "FOLDER;MAIN" "SOURCES;CLASSPATH;RUNTIME;OPTIONS")
    get_target_property(jar wipecast_java JAR)
    set(classes ${CMAKE_CURRENT_BINARY_DIR}/${name}.classes)
    wipecast_compile_java(${classes} SOURCES ${arg_SOURCES} CLASSPATH ${jar} ${arg_CLASSPATH} DEPENDS ${jar})
    add_custom_target(${name} DEPENDS ${classes}.stamp)
    if(arg_ALL)
        set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL OFF)
    endif()
    add_dependencies(${name} wipecast_java)
    string(JOIN : classpath ${classes} ${jar} ${arg_CLASSPATH} ${arg_RUNTIME})
    string(JOIN " " options --enable-native-access=ALL-UNNAMED ${arg_OPTIONS})
    file(GENERATE OUTPUT ${arg_FOLDER}/${name}
        CONTENT "#!/bin/sh
export WIPECAST_BROKER_PROGRAM=\"\${WIPECAST_BROKER_PROGRAM:-${PROJECT_BINARY_DIR}/bin/wipecast-broker}\"
exec '${Java_JAVA_EXECUTABLE}' ${options} -cp '${classpath}' ${arg_MAIN} \"$@\"
" FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
endfunction()
