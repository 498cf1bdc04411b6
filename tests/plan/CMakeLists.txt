crosstalk_test(plan SOURCES plan_test.cpp USES crosstalk::plan)
