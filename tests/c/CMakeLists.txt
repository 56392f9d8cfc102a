wipecast_add_test(c_tests SOURCES cache_test.cpp listener_test.cpp node_test.cpp LIBRARIES wipecast::c wipecast_test_support)
wipecast_add_python_test(c_library_test)
