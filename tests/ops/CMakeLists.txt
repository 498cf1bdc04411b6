crosstalk_test(ops SOURCES describe_test.cpp pattern_test.cpp USES crosstalk::ops crosstalk::plan)
