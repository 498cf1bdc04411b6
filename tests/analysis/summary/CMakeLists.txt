crosstalk_test(summary
  SOURCES order_stats_test.cpp peers_test.cpp render_test.cpp run_test.cpp summary_test.cpp
  USES crosstalk::summary crosstalk::support)
