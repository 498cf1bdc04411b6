#include "trace/draft.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <system_error>

#include "trace/column.hpp"
#include "trace/columns.hpp"

namespace crosstalk::trace {
namespace {

/// A chunk is packed and unpacked whole, however few rows it has, so only the long tables get long ones.
template <class Row>
constexpr std::size_t chunk_bytes = OfOp<Row> ? 64 << 10 : 8 << 10;
/// Links up to this many are kept in the group's header, which is quicker to read than an index.
constexpr unsigned compact_links = 32;

/// With room for `links`. Each one beyond would get a block of its own, and cost a reader a system call.
h5::Id group_creation(hid_t property_class, unsigned links) {
  constexpr unsigned name_bytes = 12;
  h5::Id creation = h5::own(H5Pcreate(property_class), "");
  h5::check(H5Pset_link_phase_change(creation.get(), compact_links, compact_links), "");
  h5::check(H5Pset_est_link_info(creation.get(), links, name_bytes), "");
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

void create_tables(const std::filesystem::path& path) {
  constexpr std::size_t first_text_width = 16;
  // The room that the tables leave takes the attributes.
  const h5::Id creation = group_creation(H5P_FILE_CREATE, compact_links);
  // A column's last chunk is replaced as it grows. Without this, its old place is lost at each close.
  h5::check(H5Pset_file_space_strategy(creation.get(), H5F_FSPACE_STRATEGY_FSM_AGGR, true, 1), "");
  h5::Id file = h5::own(H5Fcreate(path.c_str(), H5F_ACC_EXCL, creation.get(), h5::file_access()), "");
  tables([&]<class Row>(const char* table, std::vector<Row> Rows::*) {
    unsigned count = 0;
    columns<Row>([&](const char* /*name*/, auto /*member*/) { ++count; });
    const h5::Id group = group_creation(H5P_GROUP_CREATE, count);
    h5::own(H5Gcreate2(file.get(), table, H5P_DEFAULT, group.get(), H5P_DEFAULT), table);
    columns<Row>([&]<class T>(const char* name, T Row::*) {
      ColumnWriter::create(file.get(), fmt::format("/{}/{}", table, name), h5::type_of<T>(), chunk_bytes<Row>,
                           first_text_width);
    });
  });
  h5::check(H5Fclose(file.release()), "");
}

using Stream = Handle<std::FILE*, std::fclose>;

void check_stream(bool fine) {
  if (!fine) throw h5::Error(std::generic_category().message(errno));
}

/// Creating the empty columns takes as long as all else in a small file, so HDF5 does it once in a process,
/// and later files start as copies.
std::filesystem::path with_empty_tables(const std::filesystem::path& path) {
  const auto held = h5::lock();
  static const Bytes image = [&] {
    create_tables(path);
    Bytes bytes(std::filesystem::file_size(path));
    const Stream in(std::fopen(path.c_str(), "rbe"));
    check_stream(in && std::fread(bytes.data(), bytes.size(), 1, in.get()) == 1);
    std::filesystem::remove(path);
    return bytes;
  }();
  Stream out(std::fopen(path.c_str(), "wbxe"));
  check_stream(out && std::fwrite(image.data(), image.size(), 1, out.get()) == 1);
  check_stream(std::fclose(out.release()) == 0);
  return path;
}

}  // namespace

Draft Draft::create(const std::filesystem::path& path, Codec& codec) {
  return {with_empty_tables(path), codec};
}

void Draft::name(const Header& header) {
  const auto held = h5::lock();
  h5::write_attribute(file_.get(), "format_version", format_version);
  h5::write_attribute(file_.get(), "run_id", header.run_id);
  h5::write_attribute(file_.get(), "rank", header.rank);
  h5::write_attribute(file_.get(), "world_size", header.world_size);
  h5::write_attribute(file_.get(), "host", header.host);
  h5::write_attribute(file_.get(), "backend", header.backend);
}

Draft::Draft(const std::filesystem::path& path, Codec& codec) : codec_(&codec) {
  const auto held = h5::lock();
  file_ = h5::own(H5Fopen(path.c_str(), H5F_ACC_RDWR, h5::file_access()), "");
}

void Draft::append(const Rows& rows, const Filter& filter) {
  tables([&]<class Row>(const char* table, std::vector<Row> Rows::* part) {
    if ((rows.*part).empty()) return;
    columns<Row>([&]<class T>(const char* name, T Row::* member) {
      if (filter && !filter(table, name)) return;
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
