wipecast_js_programs(agent_js ALL FILES agent.mjs LAUNCHER ${PROJECT_BINARY_DIR}/tests/bin/agent_js)
wipecast_add_language(js)

set(tests cache listener lifetime processes page memory package)
list(TRANSFORM tests APPEND .test.mjs OUTPUT_VARIABLE files)
wipecast_js_programs(js_tests ALL FILES shop.mjs support.mjs ${files})
cmake_path(GET WIPECAST_NODE PARENT_PATH node_folder)
foreach(name IN LISTS tests)
    add_test(NAME js_${name} COMMAND ${WIPECAST_NODE} --expose-gc ${name}.test.mjs
        WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/bindings/js/programs)
    set_tests_properties(js_${name} PROPERTIES TIMEOUT 300 LABELS languages
        ENVIRONMENT "WIPECAST_BROKER_PROGRAM=$<TARGET_FILE:wipecast-broker>;SOURCE=${PROJECT_SOURCE_DIR}"
        ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${node_folder})
endforeach()

add_test(NAME js_pack COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target package_js)
set_tests_properties(js_pack PROPERTIES FIXTURES_SETUP js_tarball RUN_SERIAL ON)
set_tests_properties(js_package PROPERTIES FIXTURES_REQUIRED js_tarball)
set_property(TEST js_package APPEND PROPERTY ENVIRONMENT TARBALL=${PROJECT_BINARY_DIR}/dist/wipecast-${PROJECT_VERSION}.tgz)
set_property(TEST js_memory js_pack js_package APPEND PROPERTY LABELS slow)
