wipecast_python_launcher(tests/bin/agent_python ${CMAKE_CURRENT_SOURCE_DIR}/python_agent.py)
wipecast_add_language(python)
