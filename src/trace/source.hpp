#pragma once

// A trace file that is open for reading. Private to src/trace. A damaged one throws h5::Error, and one that
// cannot be used for another reason InputError.

#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>

#include "trace/column.hpp"
#include "trace/reader.hpp"

namespace crosstalk::trace {

using Descriptor = Handle<int, close, -1>;

/// It opens the file in HDF5 only when it needs something that the catalog lacks.
class Source : Pinned {
 public:
  /// `catalog` may be null.
  Source(std::filesystem::path path, std::shared_ptr<Catalog> catalog);
  ~Source();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const Header& header() const;
  [[nodiscard]] std::uint64_t bytes() const;
  /// The names are those of columns.hpp, which last for ever.
  Column& column(std::string_view table, std::string_view name, h5::Type type);
  /// Runs `ask`, which calls column(). From the first that the catalog lacks, that is one turn at HDF5's
  /// lock, since handing it from core to core for each column costs as much again.
  void in_one_turn(const std::function<void()>& ask);

  using Name = std::pair<std::string_view, std::string_view>;

 private:
  bool reopen();
  void open_afresh();
  /// Gives HDF5's descriptor of it.
  int open_in_library();
  hid_t file();

  std::filesystem::path path_;
  std::shared_ptr<Catalog> catalog_;
  std::shared_ptr<Catalog::Contents> known_;
  Descriptor descriptor_;
  Codec codec_;
  h5::Id file_;
  std::map<Name, Column> columns_;
  std::unique_lock<std::recursive_mutex>* turn_ = nullptr;  // during in_one_turn()
};

}  // namespace crosstalk::trace
