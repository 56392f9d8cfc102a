wipecast_python_launcher(tests/bin/agent_python ${CMAKE_CURRENT_SOURCE_DIR}/python_agent.py)
wipecast_add_language(python)

function(wipecast_add_python_package_test name label)
    add_test(NAME ${name} COMMAND ${WIPECAST_PYTHON} -B -m unittest -v ${ARGN} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES TIMEOUT 900 LABELS ${label} ENVIRONMENT
        "BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_BINARY_DIR}/bindings/python;WIPECAST_BROKER_PROGRAM=$<TARGET_FILE:wipecast-broker>")
endfunction()

wipecast_add_python_package_test(python_tests languages cache_test async_test listener_test process_test manual_test)
wipecast_add_python_package_test(python_django_tests languages django_test gunicorn_test)
wipecast_add_python_package_test(python_memory_test slow memory_test)
wipecast_add_python_package_test(python_install_test slow install_test)
