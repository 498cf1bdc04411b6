crosstalk_test(device SOURCES contract_test.cpp host_memory_test.cpp numbers_test.cpp USES crosstalk::device crosstalk::support)
set_tests_properties(device PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1;GTEST_FILTER=-*/cuda")

# The same contract on a GPU. Without one it is reported as skipped.
add_test(NAME device-on-gpu COMMAND device_test --gtest_filter=*/cuda)
set_tests_properties(device-on-gpu PROPERTIES LABELS gpu TIMEOUT 300 SKIP_REGULAR_EXPRESSION "PASSED  . 0 tests")
