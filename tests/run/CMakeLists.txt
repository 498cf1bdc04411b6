crosstalk_test(run SOURCES program_test.cpp USES crosstalk::run)
