# Debian's Python modules belong to Debian's interpreter, which may not be the first on PATH.
find_program(WIPECAST_PYTHON python3 HINTS /usr/bin REQUIRED)

# wipecast_add_python_test(name [SANITIZED]): runs name.py. Without SANITIZED, the sanitizer builds leave it out.
function(wipecast_add_python_test name)
    if(WIPECAST_SANITIZE AND NOT "SANITIZED" IN_LIST ARGN)
        return()
    endif()
    add_test(NAME ${name} COMMAND ${WIPECAST_PYTHON} -B -m unittest -v ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES
        TIMEOUT 400
        ENVIRONMENT "PROGRAMS=${PROJECT_BINARY_DIR}/bin;BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
    wipecast_order_test(${name})
endfunction()

wipecast_add_python_test(page_test)
wipecast_add_python_test(prometheus_test)
wipecast_add_python_test(python_node_test)
wipecast_add_python_test(http_test SANITIZED)
wipecast_add_python_test(package_test)
wipecast_add_python_test(forward_test SANITIZED)
wipecast_add_python_test(log_test SANITIZED)
if(WIPECAST_POSTGRES)
    wipecast_add_python_test(relay_test)
    wipecast_add_python_test(relay_guest_test)
    wipecast_add_python_test(relay_keys_test)
    wipecast_add_python_test(relay_progress_test)
    wipecast_add_python_test(relay_upgrade_test)
    wipecast_add_python_test(failover_test SANITIZED)
    wipecast_add_python_test(database_fault_test)
endif()
