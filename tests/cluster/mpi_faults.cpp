// Preloaded into a rank by tests/system/test_failures.py. MPI_FAULT says what goes wrong in it.

#include <mpi.h>

#include <csignal>
#include <cstdlib>
#include <string_view>

namespace {

bool wanted(std::string_view fault) {
  const char* value = std::getenv("MPI_FAULT");
  return value != nullptr && value == fault;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
int MPI_Reduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm) {
  return wanted("reduce-fails") ? MPI_ERR_INTERN : PMPI_Reduce(in, out, count, type, op, root, comm);
}

int MPI_Finalize() {
  if (wanted("finalize-stops")) std::raise(SIGSTOP);
  return PMPI_Finalize();
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
