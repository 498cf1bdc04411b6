crosstalk_test(report SOURCES report_test.cpp USES crosstalk::report crosstalk::support)
