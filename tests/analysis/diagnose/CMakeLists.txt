crosstalk_test(diagnose
  SOURCES checkup_test.cpp diagnose_test.cpp habits_test.cpp statistics_test.cpp
  USES crosstalk::diagnose crosstalk::support)
