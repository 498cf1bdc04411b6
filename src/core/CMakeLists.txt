crosstalk_library(core
  SOURCES in_threads.cpp keys.cpp order_stats.cpp shared_library.cpp text.cpp thread_time.cpp units.cpp
  USES fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
