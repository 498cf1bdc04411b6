#include "trace/column.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <system_error>
#include <vector>

namespace crosstalk::trace {
namespace {

using h5::check;
using h5::Id;
using h5::own;
using h5::Type;

/// How much is read at a time from a column that has no chunks.
constexpr std::size_t unchunked_bytes = 1 << 16;
/// HDF5 finds a chunk's address by walking the index from its start, so a longer column is better read
/// through the library.
constexpr std::uint64_t most_located_chunks = 128;

bool has_own_filters(hid_t creation, bool shuffled) {
  constexpr std::array<H5Z_filter_t, 3> all{H5Z_FILTER_SHUFFLE, H5Z_FILTER_DEFLATE, H5Z_FILTER_FLETCHER32};
  const auto wanted = std::span(all).subspan(shuffled ? 0 : 1);
  if (H5Pget_nfilters(creation) != static_cast<int>(wanted.size())) return false;
  for (unsigned i = 0; i < wanted.size(); ++i) {
    if (H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, 0, nullptr, nullptr) != wanted[i])
      return false;
  }
  return true;
}

herr_t read_chunk(hid_t dataset, hsize_t first, std::uint32_t& skipped_filters, std::span<std::uint8_t> out) {
#if H5_VERSION_GE(2, 0, 0)
  std::size_t size = out.size();
  return H5Dread_chunk2(dataset, H5P_DEFAULT, &first, &skipped_filters, out.data(), &size);
#else
  return H5Dread_chunk(dataset, H5P_DEFAULT, &first, &skipped_filters, out.data());
#endif
}

/// No bytes if the chunk is missing or skipped a filter, or if HDF5 is too old to tell.
Shape::Extent extent_of([[maybe_unused]] hid_t dataset, [[maybe_unused]] hsize_t first) {
#if H5_VERSION_GE(1, 10, 5)
  unsigned skipped_filters = 0;
  haddr_t address = 0;
  hsize_t bytes = 0;
  if (H5Dget_chunk_info_by_coord(dataset, &first, &skipped_filters, &address, &bytes) >= 0 &&
      skipped_filters == 0) {
    return {address, bytes};
  }
#endif
  return {};
}

}  // namespace

Column::Column(Origin origin, std::string path, Type type, Shape known)
    : origin_(std::move(origin)), path_(std::move(path)), type_(type), shape_(std::move(known)) {
  if (shape_.width > 0) return;
  const auto held = h5::lock();
  open();
  inspect();
  if (origin_.descriptor >= 0 && shape_.own_layout) locate_chunks();
}

void Column::open() {
  if (dataset_) return;
  Id dataset = own(H5Dopen2(origin_.file(), path_.c_str(), H5P_DEFAULT), path_);
  stored_type_ = own(H5Dget_type(dataset.get()), path_);
  dataset_ = std::move(dataset);
}

void Column::inspect() {
  const Id space = own(H5Dget_space(dataset_.get()), path_);
  if (H5Sget_simple_extent_ndims(space.get()) != 1) refuse("is not a one-dimensional column");
  const auto size = static_cast<std::uint64_t>(check(H5Sget_simple_extent_npoints(space.get()), path_));

  const H5T_class_t stored_class = H5Tget_class(stored_type_.get());
  const bool text = type_ == Type::text;
  const bool number = stored_class == H5T_INTEGER || (stored_class == H5T_FLOAT && type_ == Type::real);
  if (text ? stored_class != H5T_STRING : !number) refuse("has the wrong type");
  const std::size_t width = H5Tget_size(text ? stored_type_.get() : h5::native(type_));
  if (width == 0) refuse("has the wrong type");

  const Id creation = own(H5Dget_create_plist(dataset_.get()), path_);
  const bool chunked = H5Pget_layout(creation.get()) == H5D_CHUNKED;
  hsize_t chunk_rows = std::max<std::size_t>(unchunked_bytes / width, 1);
  if (chunked) check(H5Pget_chunk(creation.get(), 1, &chunk_rows), path_);
  hsize_t file_bytes = 0;
  check(H5Fget_filesize(origin_.file(), &file_bytes), path_);
  const bool stored =
      chunked || (H5Dget_storage_size(dataset_.get()) > 0 && H5Pget_external_count(creation.get()) == 0);
  const std::uint64_t most_rows = file_bytes * greatest_expansion / width;
  if (size > 0 && (!stored || chunk_rows == 0 || std::max<std::uint64_t>(size, chunk_rows) > most_rows)) {
    refuse("claims more rows than the file holds");
  }
  const bool own_type = text ? H5Tis_variable_str(stored_type_.get()) == 0
                             : H5Tequal(stored_type_.get(), h5::native(type_)) > 0;
  shape_ = {.size = size,
            .width = width,
            .chunk_rows = chunk_rows,
            .file_bytes = file_bytes,
            .chunked = chunked,
            .own_layout = chunked && own_type && has_own_filters(creation.get(), !text)};
}

/// Whatever is unusual leaves the column to load(), which says what is wrong with it.
void Column::locate_chunks() {
  if (shape_.size > most_located_chunks * shape_.chunk_rows) return;
  std::vector<Shape::Extent> chunks;
  for (std::uint64_t first = 0; first < shape_.size; first += shape_.chunk_rows) {
    chunks.push_back(extent_of(dataset_.get(), first));
    if (chunks.back().bytes == 0 || chunks.back().bytes > shape_.file_bytes) return;
  }
  shape_.chunks = std::move(chunks);
  stored_type_.reset();
  dataset_.reset();
}

void Column::refuse(std::string_view problem) const { throw h5::Error(fmt::format("{} {}", path_, problem)); }

Cells Column::from(std::uint64_t row) {
  if (row < chunk_first_ || row >= chunk_first_ + chunk_count_) {
    chunk_count_ = 0;
    chunk_first_ = row - (row % shape_.chunk_rows);
    load(chunk_first_);
    chunk_count_ = std::min<std::uint64_t>(shape_.chunk_rows, shape_.size - chunk_first_);
  }
  const std::size_t skipped = row - chunk_first_;
  return {&chunk_[skipped * shape_.width], chunk_count_ - skipped, shape_.width};
}

void Column::load(std::uint64_t first) {
  if (!shape_.chunks.empty()) {
    const Shape::Extent extent = shape_.chunks[first / shape_.chunk_rows];
    const auto stored = origin_.codec->stored(extent.bytes);
    const ssize_t got =
        pread(origin_.descriptor, stored.data(), stored.size(), static_cast<off_t>(extent.offset));
    if (got < 0) refuse("cannot be read: " + std::generic_category().message(errno));
    decode(static_cast<std::size_t>(got), first);
    return;
  }
  auto held = h5::lock();
  open();
  const hsize_t offset = first;
  hsize_t stored_bytes = 0;
  // HDF5 would give zeros for a chunk that was never written.
  if (shape_.chunked && (H5Dget_chunk_storage_size(dataset_.get(), &offset, &stored_bytes) < 0 ||
                         stored_bytes == 0 || stored_bytes > shape_.file_bytes)) {
    refuse(fmt::format("has lost its rows from {} on", first));
  }
  if (shape_.own_layout) {
    std::uint32_t skipped_filters = 0;
    check(read_chunk(dataset_.get(), offset, skipped_filters, origin_.codec->stored(stored_bytes)), path_);
    if (skipped_filters == 0) {
      held.unlock();
      decode(stored_bytes, first);
      return;
    }
  }
  load_through_library(first);
}

void Column::decode(std::size_t stored_bytes, std::uint64_t first) {
  chunk_.resize(shape_.chunk_rows * shape_.width);
  if (!origin_.codec->decode(stored_bytes, shuffle(), chunk_)) {
    refuse(fmt::format("fails its checksum at row {}", first));
  }
}

void Column::load_through_library(std::uint64_t first) {
  const hsize_t offset = first;
  const hsize_t count = std::min<std::uint64_t>(shape_.chunk_rows, shape_.size - first);
  const Id memory = own(H5Screate_simple(1, &count, nullptr), path_);
  const Id part = own(H5Dget_space(dataset_.get()), path_);
  check(H5Sselect_hyperslab(part.get(), H5S_SELECT_SET, &offset, nullptr, &count, nullptr), path_);
  if (H5Tis_variable_str(stored_type_.get()) > 0) {
    load_variable_text(memory.get(), part.get(), count);
    return;
  }
  chunk_.resize(count * shape_.width);
  const hid_t type = type_ == Type::text ? stored_type_.get() : h5::native(type_);
  // HDF5 would clamp a number that does not fit.
  const Id transfer = own(H5Pcreate(H5P_DATASET_XFER), path_);
  const auto abort = [](H5T_conv_except_t, hid_t, hid_t, void*, void*, void*) { return H5T_CONV_ABORT; };
  check(H5Pset_type_conv_cb(transfer.get(), abort, nullptr), path_);
  check(H5Dread(dataset_.get(), type, memory.get(), part.get(), transfer.get(), chunk_.data()), path_);
}

void Column::load_variable_text(hid_t memory, hid_t part, std::size_t count) {
  std::vector<char*> texts(count);
  check(H5Dread(dataset_.get(), stored_type_.get(), memory, part, H5P_DEFAULT,
                static_cast<void*>(texts.data())),
        path_);
  const std::vector<Handle<char*, H5free_memory>> owned(texts.begin(), texts.end());
  const auto length = [](const char* text) { return text == nullptr ? 0 : std::strlen(text); };
  shape_.width = 1;
  for (const char* text : texts) shape_.width = std::max(shape_.width, length(text));
  if (count * shape_.width > shape_.file_bytes * greatest_expansion) refuse("holds a text that is too long");
  chunk_.assign(count * shape_.width, 0);
  for (std::size_t i = 0; i < count; ++i) std::copy_n(texts[i], length(texts[i]), &chunk_[i * shape_.width]);
}

void ColumnWriter::create(hid_t file, const std::string& path, Type type, std::size_t chunk_bytes,
                          std::size_t width) {
  const auto held = h5::lock();
  const Id stored = type == Type::text ? h5::text_type(width) : own(H5Tcopy(h5::native(type)), path);
  const hsize_t chunk_rows = std::max<std::size_t>(chunk_bytes / (type == Type::text ? width : 8), 1);
  const Id creation = own(H5Pcreate(H5P_DATASET_CREATE), path);
  check(H5Pset_chunk(creation.get(), 1, &chunk_rows), path);
  if (type != Type::text) check(H5Pset_shuffle(creation.get()), path);
  check(H5Pset_deflate(creation.get(), Codec::level), path);
  check(H5Pset_fletcher32(creation.get()), path);
  check(H5Pset_obj_track_times(creation.get(), false), path);
  const hsize_t empty = 0;
  const hsize_t unlimited = H5S_UNLIMITED;
  const Id space = own(H5Screate_simple(1, &empty, &unlimited), path);
  own(H5Dcreate2(file, path.c_str(), stored.get(), space.get(), H5P_DEFAULT, creation.get(), H5P_DEFAULT),
      path);
}

void ColumnWriter::widen(std::size_t width, std::size_t chunk_bytes) {
  if (width <= column_.shape_.width) return;
  Column old = std::move(column_);
  const hid_t file = old.origin_.file();
  {
    const auto held = h5::lock();
    check(H5Ldelete(file, old.path_.c_str(), H5P_DEFAULT), old.path_);  // It lives on while it is open.
  }
  create(file, old.path_, Type::text, chunk_bytes, std::bit_ceil(width));
  column_ = Column(old.origin_, old.path_, Type::text);
  append(old.size(),
         [&old](std::size_t index, std::size_t count, std::uint8_t* cells, std::size_t new_width) {
           for (std::size_t i = 0; i < count; ++i) {
             const Cells from = old.from(index + i);
             std::copy_n(from.data, from.width, cells + (i * new_width));
           }
         });
}

void ColumnWriter::append(std::size_t count, const Fill& fill) {
  Column& column = column_;
  const hsize_t end = column.shape_.size + count;
  std::size_t used = column.shape_.size % column.shape_.chunk_rows;
  hsize_t first = column.shape_.size - used;
  Bytes chunk(column.shape_.chunk_rows * column.shape_.width);
  if (used > 0) std::copy_n(column.from(first).data, used * column.shape_.width, chunk.begin());
  auto held = h5::lock();
  check(H5Dset_extent(column.dataset_.get(), &end), column.path_);
  for (std::size_t done = 0; done < count; first += column.shape_.chunk_rows, used = 0) {
    held.unlock();
    const std::size_t more = std::min(column.shape_.chunk_rows - used, count - done);
    std::ranges::fill(std::span(chunk).subspan(used * column.shape_.width), 0);
    fill(done, more, &chunk[used * column.shape_.width], column.shape_.width);
    done += more;
    const auto stored = column.origin_.codec->encode(chunk, column.shuffle());
    held.lock();
    check(H5Dwrite_chunk(column.dataset_.get(), H5P_DEFAULT, 0, &first, stored.size(), stored.data()), "");
  }
  hsize_t file_bytes = 0;
  check(H5Fget_filesize(column.origin_.file(), &file_bytes), "");
  column.shape_.file_bytes = file_bytes;
  column.shape_.size = end;
  column.chunk_count_ = 0;
}

void ColumnWriter::close() {
  const auto held = h5::lock();
  check(H5Dclose(column_.dataset_.release()), "");
}

}  // namespace crosstalk::trace
