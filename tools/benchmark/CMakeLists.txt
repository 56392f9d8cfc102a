find_package(PkgConfig REQUIRED)
pkg_check_modules(HIREDIS REQUIRED IMPORTED_TARGET hiredis)
find_library(NATS_LIBRARY nats REQUIRED)

add_executable(wipecast-trial
    cache_memory_trial.cpp
    cache_policy_trials.cpp
    cache_speed_trials.cpp
    jetstream_bus.cpp
    main.cpp
    nats_bus.cpp
    redis_bus.cpp
    redis_streams_bus.cpp
    trials.cpp
    wipecast_bus.cpp
    writers/nats_writers.cpp
    writers/redis_writers.cpp
    writers/wipecast_writers.cpp
    writers/writers.cpp
    writers/zmq_writers.cpp
    zmq_bus.cpp)
target_include_directories(wipecast-trial PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(wipecast-trial PRIVATE wipecast::node PkgConfig::LIBZMQ PkgConfig::HIREDIS ${NATS_LIBRARY})

# RocksDB is a large package for one row, so only tools/bench installs it. Without it, that row says so.
find_library(ROCKSDB_LIBRARY rocksdb)
if(ROCKSDB_LIBRARY)
    target_compile_definitions(wipecast-trial PRIVATE WIPECAST_WITH_ROCKSDB)
    target_link_libraries(wipecast-trial PRIVATE ${ROCKSDB_LIBRARY})
endif()
