crosstalk_test(compare SOURCES compare_test.cpp judge_test.cpp USES crosstalk::compare crosstalk::import crosstalk::support)
