crosstalk_test(run SOURCES cpu_conditions_test.cpp priming_test.cpp program_test.cpp USES crosstalk::run)
