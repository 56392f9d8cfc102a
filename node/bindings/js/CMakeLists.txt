# The Node.js package, which `all` stages in bindings/js of the build folder.
execute_process(COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/find-node OUTPUT_VARIABLE node_folder
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(WIPECAST_NODE ${node_folder}/node CACHE INTERNAL "")
execute_process(COMMAND ${WIPECAST_NODE} -p process.arch OUTPUT_VARIABLE node_arch OUTPUT_STRIP_TRAILING_WHITESPACE)
set(with_node ${CMAKE_COMMAND} -E env --modify PATH=path_list_prepend:${node_folder})

# This runs now, so that a linter finds the headers without a build.
execute_process(COMMAND ${with_node} ${CMAKE_CURRENT_SOURCE_DIR}/install-tools COMMAND_ERROR_IS_FATAL ANY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS package-lock.json node_modules/.installed)
set(tools ${CMAKE_CURRENT_SOURCE_DIR}/node_modules)
set(stage ${PROJECT_BINARY_DIR}/bindings/js)
configure_file(package.json.in ${stage}/package.json @ONLY)
configure_file(README.md ${stage}/README.md COPYONLY)
configure_file(${PROJECT_SOURCE_DIR}/LICENSE ${stage}/LICENSE COPYONLY)
file(CREATE_LINK ${tools} ${stage}/node_modules SYMBOLIC)

add_library(wipecast_js_addon MODULE addon/cache.cpp addon/call.cpp addon/module.cpp addon/node.cpp addon/watcher.cpp)
target_include_directories(wipecast_js_addon SYSTEM PRIVATE ${tools}/node-api-headers/include)
target_compile_definitions(wipecast_js_addon PRIVATE NAPI_VERSION=8)
target_compile_options(wipecast_js_addon PRIVATE -fno-plt)
target_link_libraries(wipecast_js_addon PRIVATE wipecast_c_static)
wipecast_hide_symbols(wipecast_js_addon)
set_target_properties(wipecast_js_addon PROPERTIES
    OUTPUT_NAME wipecast PREFIX "" SUFFIX .node LIBRARY_OUTPUT_DIRECTORY ${stage} SKIP_BUILD_RPATH ON)

file(GLOB sources CONFIGURE_DEPENDS src/*.ts)
add_custom_command(OUTPUT ${stage}/lib/index.js
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${stage}/lib
    COMMAND ${WIPECAST_NODE} ${tools}/typescript/bin/tsc --project ${CMAKE_CURRENT_SOURCE_DIR} --outDir ${stage}/lib
    DEPENDS ${sources} tsconfig.json package-lock.json VERBATIM)
add_custom_target(wipecast_js ALL DEPENDS ${stage}/lib/index.js)
add_dependencies(wipecast_js wipecast_js_addon)

add_custom_target(package_js
    COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/dist
    COMMAND ${with_node} npm pack --loglevel=error --pack-destination ${PROJECT_BINARY_DIR}/dist
    WORKING_DIRECTORY ${stage} VERBATIM)
add_dependencies(package_js wipecast_js)

# wipecast_js_programs(target [ALL] FILES ... [LAUNCHER path]): copies scripts into the staged package, where they can
# import it by its name. The launcher runs the first.
function(wipecast_js_programs target)
    cmake_parse_arguments(PARSE_ARGV 1 arg ALL LAUNCHER FILES)
    set(copies)
    foreach(file IN LISTS arg_FILES)
        cmake_path(ABSOLUTE_PATH file)
        cmake_path(GET file FILENAME name)
        set(copy ${PROJECT_BINARY_DIR}/bindings/js/programs/${name})
        add_custom_command(OUTPUT ${copy} COMMAND ${CMAKE_COMMAND} -E copy ${file} ${copy} DEPENDS ${file} VERBATIM)
        list(APPEND copies ${copy})
    endforeach()
    add_custom_target(${target} DEPENDS ${copies})
    add_dependencies(${target} wipecast_js)
    if(arg_ALL)
        set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL OFF)
    endif()
    if(arg_LAUNCHER)
        list(GET copies 0 first)
        file(GENERATE OUTPUT ${arg_LAUNCHER} CONTENT "#!/bin/sh
export WIPECAST_BROKER_PROGRAM=\"\${WIPECAST_BROKER_PROGRAM:-${PROJECT_BINARY_DIR}/bin/wipecast-broker}\"
exec '${WIPECAST_NODE}' '${first}' \"$@\"
" FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
    endif()
endfunction()

if(WIPECAST_BUILD_PROGRAMS)
    wipecast_js_programs(price_js ALL FILES example/price.mjs LAUNCHER ${PROJECT_BINARY_DIR}/bin/price_js)
    wipecast_js_programs(hits_js FILES ${PROJECT_SOURCE_DIR}/tools/benchmark/languages/js_hits.mjs
        LAUNCHER ${PROJECT_BINARY_DIR}/bin/hits_js)
    add_dependencies(hits_js wipecast-broker)
endif()
