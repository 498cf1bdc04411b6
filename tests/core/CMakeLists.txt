crosstalk_test(core SOURCES keys_test.cpp text_test.cpp units_test.cpp USES crosstalk::core)
