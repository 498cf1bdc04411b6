crosstalk_library(job
  SOURCES agenda.cpp campaign.cpp conclusions.cpp dip_watch.cpp ending.cpp folder.cpp guard.cpp inquest.cpp job.cpp
          messages.cpp recorder.cpp resume.cpp table_printer.cpp
  USES crosstalk::cluster crosstalk::diagnose crosstalk::plan crosstalk::run crosstalk::summary crosstalk::verdict
  PRIVATE crosstalk::version)
