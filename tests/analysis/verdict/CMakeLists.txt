crosstalk_test(verdict
  SOURCES best_test.cpp critical_path_test.cpp links_test.cpp overlap_test.cpp parts_test.cpp studies_test.cpp
          study.cpp
  USES crosstalk::verdict crosstalk::support)
