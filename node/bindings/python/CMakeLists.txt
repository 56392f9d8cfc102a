# Debian's Python modules belong to Debian's interpreter, which may not be the first on PATH.
find_program(WIPECAST_PYTHON python3 HINTS /usr/bin REQUIRED)
set(Python3_EXECUTABLE ${WIPECAST_PYTHON})
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
set(stage ${PROJECT_BINARY_DIR}/bindings/python)

add_library(wipecast_python MODULE
    native/cache.cpp
    native/convert.cpp
    native/lookup.cpp
    native/module.cpp
    native/node.cpp
    native/reader.cpp)
target_link_libraries(wipecast_python PRIVATE wipecast_c_static Python3::Module)
target_compile_definitions(wipecast_python PRIVATE Py_LIMITED_API=0x030A0000)
# At exit Python ends a daemon thread by unwinding it, without the GIL. No destructor of ours may run then.
target_compile_options(wipecast_python PRIVATE -fno-exceptions)
set_target_properties(wipecast_python PROPERTIES
    PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${stage}/wipecast)
wipecast_hide_symbols(wipecast_python)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} wipecast/*.py wipecast/*.pyi wipecast/py.typed)
foreach(source IN LISTS sources)
    add_custom_command(OUTPUT ${stage}/${source} DEPENDS ${source}
        COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${stage}/${source})
endforeach()
list(TRANSFORM sources PREPEND ${stage}/)
add_custom_target(stage_python ALL DEPENDS wipecast_python ${sources})

# This keeps what setuptools writes out of the source tree.
set(scratch ${CMAKE_CURRENT_BINARY_DIR}/wheel)
file(GENERATE OUTPUT setuptools.cfg CONTENT "[build]\nbuild_base = ${scratch}\n[egg_info]\negg_base = ${scratch}\n")
add_custom_target(package_python DEPENDS wipecast_python
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${scratch}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${scratch}
    COMMAND ${CMAKE_COMMAND} -E env WIPECAST_NATIVE_MODULE=$<TARGET_FILE:wipecast_python>
        DIST_EXTRA_CONFIG=${CMAKE_CURRENT_BINARY_DIR}/setuptools.cfg
        ${WIPECAST_PYTHON} -m pip wheel --quiet --no-index --no-build-isolation --wheel-dir ${PROJECT_BINARY_DIR}/dist
        ${CMAKE_CURRENT_SOURCE_DIR})

# wipecast_python_launcher(path script): a program that runs the script with the staged package.
function(wipecast_python_launcher path script)
    file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/${path} CONTENT "#!/bin/sh
export PYTHONPATH='${PROJECT_BINARY_DIR}/bindings/python'
export WIPECAST_BROKER_PROGRAM=\"\${WIPECAST_BROKER_PROGRAM:-${PROJECT_BINARY_DIR}/bin/wipecast-broker}\"
exec '${WIPECAST_PYTHON}' '${script}' \"$@\"
" FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
endfunction()

if(WIPECAST_BUILD_PROGRAMS)
    wipecast_python_launcher(bin/price_python ${CMAKE_CURRENT_SOURCE_DIR}/example/price.py)
    wipecast_python_launcher(bin/hits_python ${PROJECT_SOURCE_DIR}/tools/benchmark/languages/python_hits.py)
    add_custom_target(hits_python)
    add_dependencies(hits_python stage_python wipecast-broker)
endif()
