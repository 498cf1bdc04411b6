crosstalk_test(scaling SOURCES scaling_test.cpp USES crosstalk::scaling crosstalk::support)
