#include "trace/direct.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <exception>

namespace crosstalk::trace {
namespace {

using namespace std::string_view_literals;

struct Unexpected : std::exception {};

void expect(bool holds) {
  if (!holds) throw Unexpected();
}

template <class Work>
auto if_as_expected(Work work) -> std::optional<decltype(work())> {
  try {
    return work();
  } catch (const Unexpected&) {
    return std::nullopt;
  }
}

/// Takes fields off the front of some bytes, and never more than there are.
struct Fields {
  std::string_view rest;

  std::string_view take(std::uint64_t bytes) {
    expect(bytes <= rest.size());
    const std::string_view field = rest.substr(0, bytes);
    rest.remove_prefix(bytes);
    return field;
  }
  std::uint64_t number(std::size_t bytes) {
    std::uint64_t value = 0;
    expect(bytes <= sizeof value);
    std::ranges::copy(take(bytes), static_cast<char*>(static_cast<void*>(&value)));
    return value;
  }
  void match(std::string_view wanted) { expect(take(wanted.size()) == wanted); }
};

constexpr std::size_t address_bytes = 8;
constexpr std::size_t checksum_bytes = 4;

namespace message_type {
constexpr std::uint8_t dataspace = 0x01;
constexpr std::uint8_t datatype = 0x03;
constexpr std::uint8_t link = 0x06;
constexpr std::uint8_t layout = 0x08;
constexpr std::uint8_t filters = 0x0B;
constexpr std::uint8_t attribute = 0x0C;
constexpr std::uint8_t continuation = 0x10;
}  // namespace message_type

/// HDF5's checksum of metadata: Bob Jenkins's lookup3.
std::uint32_t lookup3(std::string_view data) {
  std::array<std::uint32_t, 3> state{};
  state.fill(0xDEADBEEF + static_cast<std::uint32_t>(data.size()));
  auto& [a, b, c] = state;
  const auto mix = [](std::uint32_t& x, std::uint32_t& y, std::uint32_t z, int bits) {
    x = (x - y) ^ std::rotl(y, bits);
    y += z;
  };
  const auto finish = [](std::uint32_t& x, std::uint32_t y, int bits) { x = (x ^ y) - std::rotl(y, bits); };
  for (;; data.remove_prefix(sizeof state)) {
    std::array<std::uint32_t, 3> words{};
    std::memcpy(words.data(), data.data(), std::min(data.size(), sizeof words));
    a += words[0];
    b += words[1];
    c += words[2];
    if (data.size() <= sizeof state) break;
    mix(a, c, b, 4);
    mix(b, a, c, 6);
    mix(c, b, a, 8);
    mix(a, c, b, 16);
    mix(b, a, c, 19);
    mix(c, b, a, 4);
  }
  finish(c, b, 14);
  finish(a, c, 11);
  finish(b, a, 25);
  finish(c, b, 16);
  finish(a, c, 4);
  finish(b, a, 14);
  finish(c, b, 24);
  return c;
}

/// The bytes in a value, if the datatype message describes `type`.
std::size_t value_width(Fields datatype, h5::Type type) {
  // Class, flags and size, then for numbers where their bits lie.
  switch (type) {
    case h5::Type::int32: datatype.match("\x10\x08\0\0\4\0\0\0\0\0\x20\0"sv); return 4;
    case h5::Type::uint32: datatype.match("\x10\0\0\0\4\0\0\0\0\0\x20\0"sv); return 4;
    case h5::Type::int64: datatype.match("\x10\x08\0\0\x08\0\0\0\0\0\x40\0"sv); return 8;
    case h5::Type::real:
      datatype.match("\x11\x20\x3F\0\x08\0\0\0\0\0\x40\0\x34\x0B\0\x34\xFF\3\0\0"sv);
      return 8;
    default: datatype.match("\x13\x11\0\0"sv); return datatype.number(4);
  }
}

void match_filters(Fields filters, std::size_t shuffle) {
  filters.match(shuffle != 0 ? "\2\3"sv : "\2\2"sv);  // version and count
  // Each has its number, flags, and count of arguments.
  if (shuffle != 0) {
    filters.match("\2\0\1\0\1\0"sv);
    expect(filters.number(4) == shuffle);
  }
  filters.match("\1\0\1\0\1\0"sv);  // deflate
  filters.take(4);                  // its level
  filters.match("\3\0\0\0\0\0"sv);  // Fletcher-32
}

}  // namespace

DirectFile::DirectFile(int descriptor, std::uint64_t bytes) : descriptor_(descriptor), bytes_(bytes) {
  root_ = if_as_expected([&] {
            // Version 3, addresses and lengths of 8 bytes, and closed by its writer.
            const std::string superblock = block({0, 48}, "\x89HDF\r\n\x1A\n\3\x08\x08\0"sv);
            Fields fields{superblock};
            expect(fields.number(address_bytes) == 0);       // the base of addresses
            fields.take(address_bytes);                      // the extension
            expect(fields.number(address_bytes) <= bytes_);  // the end
            return object(fields.number(address_bytes));
          }).value_or(Object{});
}

bool DirectFile::read(std::uint64_t address, std::span<std::uint8_t> out) const {
  return pread(descriptor_, out.data(), out.size(), static_cast<off_t>(address)) == std::ssize(out);
}

std::string DirectFile::bytes_at(Extent extent) const {
  constexpr std::uint64_t longest = 1 << 16;
  expect(extent.bytes <= longest);
  std::string bytes(extent.bytes, '\0');
  expect(read(extent.address, {static_cast<std::uint8_t*>(static_cast<void*>(bytes.data())), bytes.size()}));
  return bytes;
}

/// What lies between the signature and the checksum.
std::string DirectFile::block(Extent extent, std::string_view signature) const {
  std::string bytes = bytes_at(extent);
  Fields fields{bytes};
  const std::string_view summed = fields.take(bytes.size() - checksum_bytes);
  expect(summed.starts_with(signature) && fields.number(checksum_bytes) == lookup3(summed));
  bytes.resize(summed.size());
  bytes.erase(0, signature.size());
  return bytes;
}

DirectFile::Object DirectFile::object(std::uint64_t address) const {
  constexpr std::string_view signature = "OHDR\2";
  constexpr std::size_t most_messages = 1024;  // Continuations could form a loop.
  constexpr std::uint64_t shared = 2;          // A message with this flag is stored elsewhere.
  const std::string start = bytes_at({address, signature.size() + 1 + 8});
  Fields prefix{start};
  prefix.match(signature);
  const std::uint64_t flags = prefix.number(1);
  expect(flags < 4);  // They give only the width of the size.
  const std::size_t size_bytes = std::size_t{1} << flags;
  const std::uint64_t size = signature.size() + 1 + size_bytes + prefix.number(size_bytes) + checksum_bytes;

  Object messages;
  const auto add = [&](const std::string& bytes, std::size_t skipped) {
    Fields fields{bytes};
    fields.take(skipped);
    while (fields.rest.size() >= 4) {  // Less is a gap.
      const auto type = static_cast<std::uint8_t>(fields.number(1));
      const std::uint64_t length = fields.number(2);
      expect((fields.number(1) & shared) == 0 && messages.size() < most_messages);
      messages.push_back({type, std::string(fields.take(length))});
    }
  };
  add(block({address, size}, signature), 1 + size_bytes);
  for (std::size_t next = 0; next < messages.size();) {
    const Message& message = messages[next++];
    if (message.type != message_type::continuation) continue;
    Fields place{message.body};
    add(block({place.number(address_bytes), place.number(8)}, "OCHK"), 0);
  }
  return messages;
}

DirectFile::Object DirectFile::child(const Object& group, std::string_view name) const {
  for (const Message& message : group) {
    // Version 1 without flags: a hard link with a short name.
    if (message.type != message_type::link || !message.body.starts_with("\1\0"sv)) continue;
    Fields link{message.body};
    link.take(2);
    if (link.take(link.number(1)) == name) return object(link.number(address_bytes));
  }
  throw Unexpected();
}

std::string_view DirectFile::attribute(std::string_view name, h5::Type type) const {
  for (const Message& message : root_) {
    if (message.type != message_type::attribute) continue;
    Fields fields{message.body};
    fields.match("\3\0"sv);  // version and flags
    const std::uint64_t name_bytes = fields.number(2);
    const std::uint64_t datatype_bytes = fields.number(2);
    const std::uint64_t dataspace_bytes = fields.number(2);
    fields.take(1);  // the name's encoding
    if (fields.take(name_bytes).substr(0, name_bytes - 1) != name) continue;
    const std::size_t width = value_width({fields.take(datatype_bytes)}, type);
    expect(fields.take(dataspace_bytes) == "\2\0\0\0"sv);  // a scalar
    return fields.take(width);
  }
  throw Unexpected();
}

std::optional<std::int32_t> DirectFile::integer(std::string_view name) const {
  return if_as_expected(
      [&] { return static_cast<std::int32_t>(Fields{attribute(name, h5::Type::int32)}.number(4)); });
}

std::optional<std::string> DirectFile::text(std::string_view name) const {
  return if_as_expected([&] {
    const std::string_view padded = attribute(name, h5::Type::text);
    return std::string(padded.substr(0, padded.find('\0')));
  });
}

std::optional<DirectColumn> DirectFile::column(std::string_view path, h5::Type type) {
  return if_as_expected([&] {
    const std::size_t slash = path.rfind('/');
    const std::string_view name = path.substr(1, slash - 1);
    auto table = tables_.find(name);
    if (table == tables_.end()) table = tables_.emplace(name, child(root_, name)).first;
    const Object dataset = child(table->second, path.substr(slash + 1));
    const auto message = [&](std::uint8_t wanted) {
      const auto found = std::ranges::find(dataset, wanted, &Message::type);
      expect(found != dataset.end());
      return Fields{found->body};
    };
    DirectColumn column{.width = value_width(message(message_type::datatype), type)};
    match_filters(message(message_type::filters), type == h5::Type::text ? 0 : column.width);
    Fields space = message(message_type::dataspace);
    space.match("\2\1\1\1"sv);  // version 2, one dimension, with a maximum, simple
    column.rows = space.number(8);
    Fields layout = message(message_type::layout);
    layout.match("\4\2\0\2"sv);  // version 4, chunked, no flags, a chunk's rows and then their width
    const std::size_t number_bytes = layout.number(1);
    column.chunk_rows = layout.number(number_bytes);
    expect(column.width > 0 && layout.number(number_bytes) == column.width);
    layout.match("\4"sv);  // an extensible array
    layout.take(5);        // its parameters, which it repeats
    column.index = layout.number(address_bytes);
    return column;
  });
}

/// The index block holds the first entries. The others are in data blocks, by levels that double in size.
/// The index block points to the data blocks of the first levels, and to a secondary block for each other.
std::string_view DirectFile::entry(DirectColumn& column, std::uint64_t number) const {
  constexpr std::uint64_t own_entries = 4;
  constexpr std::uint64_t least_entries = 16;   // of a data block
  constexpr std::uint64_t most_entries = 1024;  // Larger ones have pages, and are left to the library.
  constexpr std::array<std::uint64_t, 5> blocks_before{0, 1, 2, 4, 6};  // by level
  constexpr std::uint64_t near_levels = 4;
  constexpr std::uint64_t far_levels = 25;
  // Each starts with version 0, 1 for filtered chunks, and the header's address; some add their offset.
  const auto array_block = [&](std::string_view signature, std::uint64_t address, std::size_t offset_bytes,
                               std::size_t size) {
    const std::size_t skipped = address_bytes + offset_bytes;
    const std::string bytes = block({address, signature.size() + skipped + size + checksum_bytes}, signature);
    expect(Fields{bytes}.number(address_bytes) == column.index);
    return bytes.substr(skipped);
  };
  const auto address_in = [](std::string_view list, std::uint64_t index) {
    return Fields{list.substr(index * address_bytes)}.number(address_bytes);
  };
  if (column.index_block.empty()) {
    const std::string header = block({column.index, 72}, "EAHD\0\1"sv);
    Fields fields{header};
    column.entry_bytes = fields.number(1);
    fields.match("\x20\4\x10\4\x0A"sv);  // the parameters that give the constants above
    fields.take(48);                     // statistics
    column.index_block = array_block(
        "EAIB\0\1"sv, fields.number(address_bytes), 0,
        (own_entries * column.entry_bytes) + ((blocks_before.back() + far_levels) * address_bytes));
  }
  const std::size_t width = column.entry_bytes;
  if (number < own_entries) return std::string_view(column.index_block).substr(number * width, width);

  const std::uint64_t level = std::bit_width(((number - own_entries) / least_entries) + 1) - 1U;
  const std::uint64_t entries = least_entries << ((level + 1) / 2);
  expect(entries <= most_entries);
  const std::uint64_t in_level = number - own_entries - (least_entries * ((std::uint64_t{1} << level) - 1));
  const std::uint64_t in_block = in_level % entries;
  if (column.data_block_first != number - in_block) {
    const auto pointers = std::string_view(column.index_block).substr(own_entries * width);
    const std::uint64_t address =
        level < near_levels
            ? address_in(pointers, blocks_before.at(level) + (in_level / entries))
            : address_in(
                  array_block("EASB\0\1"sv, address_in(pointers, blocks_before.back() + level - near_levels),
                              4, address_bytes << (level / 2)),
                  in_level / entries);
    column.data_block = array_block("EADB\0\1"sv, address, 4, entries * width);
    column.data_block_first = number - in_block;
  }
  return std::string_view(column.data_block).substr(in_block * width, width);
}

std::optional<Extent> DirectFile::chunk(DirectColumn& column, std::uint64_t number) const {
  return if_as_expected([&] {
    constexpr std::string_view no_filter_skipped = "\0\0\0\0"sv;
    Fields fields{entry(column, number)};
    const Extent extent{fields.number(address_bytes),
                        fields.number(fields.rest.size() - no_filter_skipped.size())};
    fields.match(no_filter_skipped);
    expect(extent.bytes > 0 && extent.address <= bytes_ && extent.bytes <= bytes_ - extent.address);
    return extent;
  });
}

}  // namespace crosstalk::trace
