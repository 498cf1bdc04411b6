# cmake --install build [--prefix DIR], and the packages of `cpack --config build/CPackConfig.cmake`.
include(GNUInstallDirs)

# Libraries from modules or conda are found again without their environment. The build's own copy has the same
# path, to which CMake would otherwise add an empty entry, and that is the current folder.
set_target_properties(crosstalk PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
# So is the compiler's libstdc++, since a compute node's may be older. A static one would clash with NCCL's and fmt's.
find_library(CROSSTALK_LIBSTDCXX stdc++ PATHS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES} NO_DEFAULT_PATH REQUIRED)
file(REAL_PATH ${CROSSTALK_LIBSTDCXX} libstdcxx)
cmake_path(GET libstdcxx PARENT_PATH libstdcxx_folder)
# Among the libraries, so that it comes last: it may be the system's folder, which has an MPI of its own.
target_link_libraries(crosstalk PRIVATE -Wl,-rpath,${libstdcxx_folder})
# Conda's linker makes that path win over LD_LIBRARY_PATH, which must be able to choose the NCCL under test.
target_link_options(crosstalk PRIVATE LINKER:--enable-new-dtags)
install(TARGETS crosstalk)
# The program has the scenarios built in. These are for copying and changing.
install(DIRECTORY configs jobs DESTINATION ${CMAKE_INSTALL_DATADIR}/crosstalk USE_SOURCE_PERMISSIONS)
install(FILES scripts/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME crosstalk)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR TGZ)
# A Debian package can only depend on the system's libraries.
find_program(CROSSTALK_SHLIBDEPS dpkg-shlibdeps)
if(CROSSTALK_SHLIBDEPS AND "${HDF5_C_LIBRARIES}" MATCHES "^/usr/lib/" AND "${MPI_CXX_LIBRARIES}" MATCHES "^/usr/lib/")
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME crosstalk-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_VENDOR "The Crosstalk project")
set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR})
set(CPACK_PACKAGE_DESCRIPTION "Runs collectives and peer copies beside compute on MPI ranks, traces them on one
clock, and turns the traces into verdicts and reports.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "openmpi-bin | mpich")
include(CPack)
