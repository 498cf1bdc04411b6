# cmake -DSOURCE=checkout -DOUTPUT=version.cpp -DVERSION=... -DBUILT_WITH=... -P StampVersion.cmake

# `git archive` fills this in. Without the test for .git, an enclosing repository would answer.
set(commit "$Format:%h$")
if(EXISTS ${SOURCE}/.git)
  execute_process(COMMAND git -C ${SOURCE} describe --always --dirty --abbrev=12 --exclude=*
                  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT commit MATCHES "^[0-9a-f]")
  set(commit unknown)
endif()

file(CONFIGURE OUTPUT ${OUTPUT} @ONLY CONTENT [[
#include "core/version.hpp"

const char* crosstalk::version() { return "@VERSION@"; }
const char* crosstalk::commit() { return "@commit@"; }
const char* crosstalk::built_with() { return "@BUILT_WITH@"; }
]])
