crosstalk_test(coll SOURCES table_test.cpp USES crosstalk::coll)
