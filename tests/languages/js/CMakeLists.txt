wipecast_js_programs(agent_js ALL FILES agent.mjs LAUNCHER ${PROJECT_BINARY_DIR}/tests/bin/agent_js)
wipecast_add_language(js)
