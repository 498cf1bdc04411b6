crosstalk_test(export SOURCES timeline_test.cpp USES crosstalk::export crosstalk::support nlohmann_json::nlohmann_json)
