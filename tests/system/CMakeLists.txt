# End-to-end tests: pytest files that run the program. Each file is one CTest entry, so that they run in
# parallel, and the tests marked `gpu` and `multi_gpu` of all files are two more.
function(crosstalk_has_test_modules accepted python)
  execute_process(COMMAND ${python} -c "import pytest, h5py, pandas" RESULT_VARIABLE status ERROR_QUIET)
  if(status)
    set(${accepted} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(CROSSTALK_PYTHON python3 VALIDATOR crosstalk_has_test_modules
             DOC "A Python that has pytest, h5py and pandas")
if(NOT CROSSTALK_PYTHON)
  message(FATAL_ERROR "The tests need a python3 with pytest, h5py and pandas. Install them, or build "
                      "without tests: -DCROSSTALK_TESTS=OFF.")
endif()

function(crosstalk_system_test name label files markers)
  add_test(NAME system/${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND ${CROSSTALK_PYTHON} -B -m pytest -q -p no:cacheprovider -m ${markers} ${files})
  # pytest exits with 5 if the markers select nothing, and with 0 if it skips everything.
  set_tests_properties(system/${name} PROPERTIES
    LABELS ${label} TIMEOUT 900 SKIP_RETURN_CODE 5 SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped[^e]*(deselected)? in "
    ENVIRONMENT "CROSSTALK=${PROJECT_BINARY_DIR}/crosstalk;MPIEXEC=${MPIEXEC_EXECUTABLE}")
endfunction()

file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" name ${file})
  crosstalk_system_test(${name} system ${file} "not gpu and not multi_gpu")
endforeach()
# These look for one slow rank among four, which another test beside them could supply.
set_tests_properties(system/diagnose system/jobs PROPERTIES RUN_SERIAL TRUE)
crosstalk_system_test(on-gpu gpu ${CMAKE_CURRENT_SOURCE_DIR} "gpu and not multi_gpu")
crosstalk_system_test(on-multi-gpu multi-gpu ${CMAKE_CURRENT_SOURCE_DIR} multi_gpu)
set_tests_properties(system/on-gpu system/on-multi-gpu PROPERTIES RUN_SERIAL TRUE TIMEOUT 3600)
