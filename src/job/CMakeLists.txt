crosstalk_library(job
  SOURCES agenda.cpp campaign.cpp conclusions.cpp ending.cpp folder.cpp guard.cpp inquest.cpp job.cpp messages.cpp
          recorder.cpp resume.cpp table_printer.cpp
  USES crosstalk::cluster crosstalk::nvml crosstalk::plan crosstalk::run crosstalk::summary crosstalk::verdict
  PRIVATE crosstalk::version)
