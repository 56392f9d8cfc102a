add_library(wipecast_broker STATIC
    binding.cpp
    broker.cpp
    channels.cpp
    core/broker_core.cpp
    core/broker_state.cpp
    core/grants.cpp
    core/intake.cpp
    core/log.cpp
    core/reports.cpp
    core/retransmission.cpp
    core/sessions.cpp
    core/settlement.cpp
    core/subscriptions.cpp
    driver.cpp)
add_library(wipecast::broker ALIAS wipecast_broker)
target_include_directories(wipecast_broker PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(wipecast_broker PUBLIC wipecast_lib PRIVATE $<BUILD_INTERFACE:wipecast_internal>)
set_target_properties(wipecast_broker PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_executable(wipecast-broker flags.cpp main.cpp)
target_link_libraries(wipecast-broker PRIVATE wipecast::broker wipecast_internal CLI11::CLI11 spdlog::spdlog)
