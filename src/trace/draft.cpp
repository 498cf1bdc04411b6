#include "trace/draft.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "trace/column.hpp"
#include "trace/columns.hpp"

namespace crosstalk::trace {
namespace {

/// A chunk is packed and unpacked whole, however few rows it has, so only the long tables get long ones.
template <class Row>
constexpr std::size_t chunk_bytes = OfOp<Row> ? 64 << 10 : 8 << 10;
/// Links up to this many are kept in the group's header, which is quicker to read than an index.
constexpr unsigned compact_links = 32;

h5::Id group_creation(hid_t property_class) {
  h5::Id creation = h5::own(H5Pcreate(property_class), "");
  h5::check(H5Pset_link_phase_change(creation.get(), compact_links, compact_links), "");
  h5::check(H5Pset_obj_track_times(creation.get(), false), "");
  return creation;
}

template <class Row, class T>
void append_column(ColumnWriter column, const std::vector<Row>& rows, T Row::* member) {
  if constexpr (std::is_same_v<T, std::string>) {
    std::size_t longest = 0;
    for (const Row& row : rows) longest = std::max(longest, (row.*member).size());
    column.widen(longest, chunk_bytes<Row>);
  }
  column.append(rows.size(),
                [&](std::size_t index, std::size_t count, std::uint8_t* cells, std::size_t width) {
                  for (const Row& row : std::span(rows).subspan(index, count)) {
                    if constexpr (std::is_same_v<T, std::string>) {
                      std::ranges::copy(row.*member, cells);
                    } else {
                      std::memcpy(cells, &(row.*member), sizeof(T));
                    }
                    cells += width;
                  }
                });
  column.close();
}

}  // namespace

Draft::Draft(const std::filesystem::path& path, const Header& header, Codec& codec) : codec_(&codec) {
  constexpr std::size_t first_text_width = 16;
  const auto held = h5::lock();
  const h5::Id creation = group_creation(H5P_FILE_CREATE);
  // A column's last chunk is replaced as it grows. Without this, its old place is lost at each close.
  h5::check(H5Pset_file_space_strategy(creation.get(), H5F_FSPACE_STRATEGY_FSM_AGGR, true, 1), "");
  file_ = h5::own(H5Fcreate(path.c_str(), H5F_ACC_EXCL, creation.get(), h5::file_access().get()), "");
  h5::write_attribute(file_.get(), "format_version", format_version);
  h5::write_attribute(file_.get(), "run_id", header.run_id);
  h5::write_attribute(file_.get(), "rank", header.rank);
  h5::write_attribute(file_.get(), "world_size", header.world_size);
  h5::write_attribute(file_.get(), "host", header.host);
  h5::write_attribute(file_.get(), "backend", header.backend);
  const h5::Id group = group_creation(H5P_GROUP_CREATE);
  tables([&]<class Row>(const char* table, std::vector<Row> Rows::*) {
    h5::own(H5Gcreate2(file_.get(), table, H5P_DEFAULT, group.get(), H5P_DEFAULT), table);
    columns<Row>([&]<class T>(const char* name, T Row::*) {
      ColumnWriter::create(file_.get(), fmt::format("/{}/{}", table, name), h5::type_of<T>(),
                           chunk_bytes<Row>, first_text_width);
    });
  });
}

Draft::Draft(const std::filesystem::path& path, Codec& codec) : codec_(&codec) {
  const auto held = h5::lock();
  file_ = h5::own(H5Fopen(path.c_str(), H5F_ACC_RDWR, h5::file_access().get()), "");
}

void Draft::append(const Rows& rows) {
  tables([&]<class Row>(const char* table, std::vector<Row> Rows::* part) {
    if ((rows.*part).empty()) return;
    columns<Row>([&]<class T>(const char* name, T Row::* member) {
      append_column({file_.get(), fmt::format("/{}/{}", table, name), h5::type_of<T>(), *codec_}, rows.*part,
                    member);
    });
  });
}

void Draft::finish(bool complete) {
  const auto held = h5::lock();
  h5::write_attribute(file_.get(), "complete", complete ? 1 : 0);
  h5::check(H5Fclose(file_.release()), "");
}

}  // namespace crosstalk::trace
