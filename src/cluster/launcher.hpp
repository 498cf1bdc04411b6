#pragma once

#include <map>
#include <string>

namespace crosstalk::cluster {

using Environment = std::map<std::string, std::string, std::less<>>;

Environment current_environment();
/// The variables that bear on a measurement and are known to hold no secret.
Environment recordable(const Environment& environment);
std::string host_name();

/// What the launcher's variables say of this process, before MPI starts or when it cannot.
struct Launcher {
  std::string name;  // mpirun, srun, or "" for a process started by hand
  int rank = 0;
  int tasks = 1;
  std::string job;  // the same on all tasks of one launch; "" if the launcher does not tell
  bool one_node = true;
};

Launcher find_launcher(const Environment& environment);

/// The same on all tasks of this launch, and known without MPI; "" if the launcher does not tell.
std::string name_of_launch();

/// Throws InputError if the launcher started several tasks and MPI sees one.
void check_launch(const Launcher& launcher, int mpi_size);

}  // namespace crosstalk::cluster
