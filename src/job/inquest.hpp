#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/clock.hpp"
#include "trace/blame.hpp"

namespace crosstalk::job {

/// How the ranks of a failing job find each other without MPI: through small files in a hidden folder.
///
/// The first rank in trouble makes the folder, which is the alarm, and chairs. Every rank that sees it leaves
/// a note of where it stands, saves its trace, and waits. The chair reads the notes and closes the inquest
/// with its report. Nothing here throws: a file that cannot be written is a rank that does not answer.
class Inquest {
 public:
  enum class Role { chair, witness, too_late, impossible };

  Inquest(const std::filesystem::path& output, const std::string& launch);
  static void remove_old(const std::filesystem::path& output);

  [[nodiscard]] bool is_open() const;
  /// Opens it if nobody has, and leaves the note.
  [[nodiscard]] Role attend(int rank, const trace::Stall& stall) const;
  void confirm_saved(int rank) const;

  /// Fills in the stalls of those that answer within `patience`, and waits until `limit` for their traces.
  void hear(std::vector<trace::Witness>& witnesses, Duration patience, Duration limit) const;
  void close(const std::string& report) const;
  void wait_until_closed(Duration limit) const;

 private:
  [[nodiscard]] bool has(const std::string& name) const;
  [[nodiscard]] bool put(const std::string& name, const std::string& content) const;

  std::filesystem::path folder_;
};

}  // namespace crosstalk::job
