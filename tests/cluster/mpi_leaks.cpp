// Linked into the program under AddressSanitizer, so that it reports our leaks and not MPI's.

#ifdef __SANITIZE_ADDRESS__

#include <mpi.h>
#include <sanitizer/lsan_interface.h>

// NOLINTBEGIN(readability-*, bugprone-reserved-identifier): the names are given
extern "C" {

/// MPI never frees much of what it allocates here, some of it through libraries that we use too.
int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  const __lsan::ScopedDisabler not_ours;
  return PMPI_Init_thread(argc, argv, required, provided);
}

/// A leak of a plug-in can be told from ours only while the plug-in is loaded.
int dlclose(void* /*library*/) { return 0; }

const char* __lsan_default_options() { return "print_suppressions=0"; }

const char* __lsan_default_suppressions() {
  return "leak:libmpi.so\nleak:libopen-pal.so\nleak:libopen-rte.so\nleak:libpmix.so\nleak:/"
         "mca_\nleak:libevent\n";
}
}
// NOLINTEND(readability-*, bugprone-reserved-identifier)

#endif
