// Linked into the program under a sanitizer, so that it reports our leaks and races and not MPI's.

#ifdef __SANITIZE_THREAD__

/// Open MPI is not instrumented, so its atomics are unseen. Reports whose stacks pass through it are dropped.
extern "C" const char* __tsan_default_suppressions() {
  return "race:libopen-pal.so\nrace:mca_pml_ob1.so\nrace:mca_btl_vader.so\n"
         "deadlock:libopen-pal.so\ndeadlock:mca_btl_tcp.so\n";
}

#endif

#ifdef __SANITIZE_ADDRESS__

#include <mpi.h>
#include <sanitizer/lsan_interface.h>

// NOLINTBEGIN(readability-*, clang-diagnostic-reserved-*): the names are given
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
// NOLINTEND(readability-*, clang-diagnostic-reserved-*)

#endif
