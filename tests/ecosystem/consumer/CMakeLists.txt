# A user's project, which package_test.py builds outside the checkout.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(REPOSITORY)
    include(FetchContent)
    FetchContent_Declare(wipecast GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
    FetchContent_MakeAvailable(wipecast)
elseif(SUBDIRECTORY)
    add_subdirectory(${SUBDIRECTORY} wipecast)
elseif(PROJECT_IS_TOP_LEVEL)
    find_package(wipecast 0.1 REQUIRED COMPONENTS ${COMPONENTS})
endif()

add_executable(receive receive.cpp)
target_link_libraries(receive PRIVATE wipecast::node)

if(TARGET wipecast::testing)
    add_executable(unit_test unit_test.cpp)
    target_link_libraries(unit_test PRIVATE wipecast::testing)
endif()

if(TARGET wipecast::broker)
    add_executable(embed embed.cpp)
    target_link_libraries(embed PRIVATE wipecast::broker)
endif()
