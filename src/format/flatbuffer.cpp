#include "format/flatbuffer.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace marquet {
namespace {

/// A vtable has its own size and its table's before the position of each field.
constexpr std::size_t first_field_entry = 2;

}  // namespace

FlatTable::FlatTable(std::string_view bytes, std::size_t link) : bytes_(bytes) {
  position_ = follow(link);
  const std::size_t vtable = position_ - static_cast<std::size_t>(read<std::int32_t>(position_));
  vtable_ = slice(vtable, read<std::uint16_t>(vtable));
}

void FlatTable::reject() { fail(ErrorKind::corrupt, "an offset leads outside the flatbuffer"); }

std::size_t FlatTable::find(int field) const {
  const std::size_t entry = 2 * (first_field_entry + static_cast<std::size_t>(field));
  const std::size_t offset = entry + 2 <= vtable_.size() ? load<std::uint16_t>(&vtable_[entry]) : 0;
  return offset == 0 ? 0 : position_ + offset;
}

std::optional<FlatTable> FlatTable::table(int field) const {
  const std::size_t link = find(field);
  if (link == 0) return std::nullopt;
  return FlatTable(bytes_, link);
}

std::string_view FlatTable::string(int field) const {
  const std::size_t link = find(field);
  if (link == 0) return {};
  const std::size_t at = follow(link);
  return slice(at + 4, read<std::uint32_t>(at));
}

FlatVector FlatTable::tables(int field) const {
  const std::size_t link = find(field);
  if (link == 0) return {};
  const std::size_t at = follow(link);
  const std::size_t size = read<std::uint32_t>(at);
  slice(at + 4, 4 * size);
  return {bytes_, at + 4, size};
}

void FlatBuilder::start(Link link, std::size_t alignment) {
  while ((bytes_.size() + 4) % alignment != 0) bytes_.push_back('\0');
  store(&bytes_[link], static_cast<std::uint32_t>(bytes_.size() - link));
}

FlatBuilder::Vtable& FlatBuilder::vtable_for(bool wide, std::initializer_list<Slot> slots) {
  std::vector<std::uint16_t> entries(first_field_entry);
  if (wide) entries.push_back(4);
  std::uint16_t offset = wide ? 12 : 4;
  for (const Slot& slot : slots) {
    const std::size_t entry = first_field_entry + static_cast<std::size_t>(slot.field);
    entries.resize(std::max(entries.size(), entry + 1));
    if (slot.present) entries[entry] = offset;
    offset += 4;
  }
  entries[0] = static_cast<std::uint16_t>(2 * entries.size());
  entries[1] = offset;

  for (Vtable& vtable : vtables_) {
    if (vtable.entries == entries) return vtable;
  }
  return vtables_.emplace_back(Vtable{std::move(entries)});
}

FlatBuilder::Links FlatBuilder::add_table(Link link, std::optional<std::int64_t> first,
                                          std::initializer_list<Slot> slots) {
  start(link, first ? 8 : 4);
  vtable_for(first.has_value(), slots).tables.push_back(bytes_.size());
  append(std::int32_t{0});
  if (first) append(*first);
  const Links links{bytes_.size()};
  for (const Slot& slot : slots) append(slot.value);
  return links;
}

FlatBuilder::Links FlatBuilder::add_table(Link link, std::initializer_list<Slot> slots) {
  return add_table(link, std::nullopt, slots);
}

FlatBuilder::Links FlatBuilder::add_wide_table(Link link, std::int64_t first,
                                               std::initializer_list<Slot> slots) {
  return add_table(link, first, slots);
}

FlatBuilder::Links FlatBuilder::add_vector(Link link, std::size_t size) {
  start(link);
  append(static_cast<std::uint32_t>(size));
  const Links links{bytes_.size()};
  bytes_.append(4 * size, '\0');
  return links;
}

void FlatBuilder::add_string(Link link, std::string_view text) {
  start(link);
  append(static_cast<std::uint32_t>(text.size()));
  bytes_.append(text);
  bytes_.push_back('\0');
}

std::string FlatBuilder::finish() {
  // Vtables come last, because Polars cannot follow an offset to before a table's parent.
  bytes_.resize(bytes_.size() + bytes_.size() % 2);
  for (const Vtable& vtable : vtables_) {
    for (const std::size_t table : vtable.tables)
      store(&bytes_[table], static_cast<std::int32_t>(table - bytes_.size()));
    for (const std::uint16_t entry : vtable.entries) append(entry);
  }
  bytes_.resize((bytes_.size() + 7) / 8 * 8);
  return std::move(bytes_);
}

}  // namespace marquet
