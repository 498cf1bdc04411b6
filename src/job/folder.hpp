#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cluster/signals.hpp"
#include "cluster/world.hpp"
#include "core/handle.hpp"

namespace crosstalk::job {

/// The file `run.lock`, which keeps other jobs out of a folder. It is created exclusively, which works on
/// every file system, and it is also locked, which tells a live job from a killed one where locks work.
class FolderLock : Pinned {
 public:
  /// Creates the folder and takes its lock, unless somebody has it. Without `resume`, a folder that holds a
  /// run is an InputError. `launch` has no spaces, and is the same on all ranks of a launch.
  FolderLock(const std::filesystem::path& folder, std::string launch, int rank, bool resume);
  ~FolderLock();

  /// The rank of this launch that has the lock, or -1. It may still be -1 while that rank is taking it.
  [[nodiscard]] int holder() const;
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  void take(bool resume);
  void give_up();

  std::filesystem::path path_;
  std::string launch_;
  cluster::FileDescriptor file_;
};

/// A folder that belongs to this launch. Nodes that do not share it each have their own.
class OutputFolder {
 public:
  /// Collective. An empty `wanted` gives a new ./crosstalk-run-TIME. Throws JobError.
  OutputFolder(const cluster::World& world, const std::filesystem::path& wanted, bool resume);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Random, and the same on all ranks.
  [[nodiscard]] const std::string& launch_id() const { return launch_id_; }
  /// The ranks that write to the same folder as this one, itself included.
  [[nodiscard]] const std::vector<int>& companions() const { return companions_; }

 private:
  std::filesystem::path path_;
  std::string launch_id_;
  std::optional<FolderLock> lock_;
  std::vector<int> companions_;
};

}  // namespace crosstalk::job
