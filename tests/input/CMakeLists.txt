wipecast_add_test(input_test
    SOURCES encoding_test.cpp event_file_test.cpp json_test.cpp stream_test.cpp table_test.cpp
    LIBRARIES wipecast_input)
