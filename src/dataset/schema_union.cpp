#include "dataset/schema_union.hpp"

#include <algorithm>
#include <map>

#include "arrow/names.hpp"
#include "arrow/unite.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "format/outline.hpp"

namespace marquet {
namespace {

/// A field as some files in a row have it.
struct Holder {
  std::span<const Member> members;
  const Field* field;
};

/// The fields of one struct, or of the schema, as some files in a row have them.
struct Level {
  std::span<const Member> members;
  std::span<const Field> fields;
};

bool are_alike(const Field& left, const Field& right) {
  return left == right && has_int96(left.type) == has_int96(right.type);
}

class Uniter {
 public:
  explicit Uniter(std::vector<ColumnDoubt>& doubts) : doubts_(doubts) {}

  std::vector<Field> unite_level(std::span<const Level> levels) {
    NameIndex names;
    std::vector<std::vector<Holder>> holders;
    for (const auto& [members, fields] : levels) {
      for (std::size_t at = 0; at < fields.size(); ++at) {
        const std::optional<std::size_t> known = names.find(fields[at].name, at);
        const std::size_t number = known ? *known : names.add(fields[at].name);
        holders.resize(names.size());
        holders[number].push_back({members, &fields[at]});
      }
    }
    std::vector<Field> united;
    for (const std::vector<Holder>& column : holders) {
      united.push_back(settle_at(united.size(), column));
      united.back().nullable |= column.size() < levels.size();
    }
    return united;
  }

 private:
  Field settle_at(std::size_t place, const std::vector<Holder>& holders) {
    path_.push_back(place);
    names_.push_back(holders.front().field->name);
    Field field = settle(holders);
    path_.pop_back();
    names_.pop_back();
    return field;
  }

  /// The types alone decide where they can. Only a clash makes it look at what the files hold.
  Field settle(const std::vector<Holder>& holders) {
    if (std::optional<Field> field = by_types(holders)) return std::move(*field);

    std::vector<Holder> filled;
    for (const Holder& holder : holders) {
      for (const Member& member : holder.members) {
        if (!is_empty(member, *holder.field)) filled.push_back({{&member, 1}, holder.field});
      }
    }
    if (filled.empty()) filled.push_back(holders.front());
    std::optional<Field> field = by_types(filled);
    if (!field) field = as_struct(filled);
    if (!field) field = as_list(filled);
    if (!field) field = as_number(filled);
    if (!field) field = as_time(filled);
    if (!field) field = in_doubt(filled);
    field->nullable = true;
    return std::move(*field);
  }

  static std::optional<Field> by_types(std::span<const Holder> holders) {
    Field field = *holders.front().field;
    for (const Holder& holder : holders.subspan(1)) {
      if (!unite_into(field, *holder.field)) return std::nullopt;
    }
    return field;
  }

  std::optional<Field> as_struct(std::span<const Holder> holders) {
    std::vector<Level> levels;
    for (const auto& [members, field] : holders) {
      if (field->type.id != TypeId::structure || !field->type.annotation.empty())
        return std::nullopt;
      levels.push_back({members, field->type.children});
    }
    return Field{.name = names_.back(), .type = DataType::structure(unite_level(levels))};
  }

  /// Items, and a map's keys and values, are matched by position, since writers name them
  /// differently.
  std::optional<Field> as_list(std::span<const Holder> holders) {
    const TypeId id = holders.front().field->type.id;
    const auto is_alike = [&](const Holder& holder) { return holder.field->type.id == id; };
    if ((id != TypeId::list && id != TypeId::map) || !std::ranges::all_of(holders, is_alike)) {
      return std::nullopt;
    }
    const auto member = [&](std::size_t at) {
      std::vector<Holder> parts;
      for (const auto& [members, field] : holders) {
        const Field& item = field->type.children[0];
        parts.push_back({members, id == TypeId::map ? &item.type.children[at] : &item});
      }
      return settle_at(at, parts);
    };
    if (id == TypeId::list) return Field{names_.back(), DataType::list(member(0))};
    Field key = member(0);
    return Field{names_.back(), DataType::map(std::move(key), member(1))};
  }

  /// A date is its midnight, unless there is a zone to make that doubtful.
  static std::optional<Field> as_time(std::span<const Holder> holders) {
    std::vector<Holder> times;
    for (const Holder& holder : holders) {
      const DataType& type = holder.field->type;
      if (type.id == TypeId::date) continue;
      if (type.id != TypeId::timestamp || !type.timezone.empty()) return std::nullopt;
      times.push_back(holder);
    }
    return times.empty() ? std::nullopt : by_types(times);
  }

  /// pandas makes doubles of integers that have a gap. A double holds the integers too, unless they
  /// are known to be long. Either way a value that does not fit is an error when it is read.
  std::optional<Field> as_number(std::span<const Holder> holders) const {
    TypeId id = TypeId::float64;
    for (const auto& [members, field] : holders) {
      const DataType& type = field->type;
      if (!type.annotation.empty() || (!type.is_integer() && !type.is_floating()))
        return std::nullopt;
      if (type.is_integer() && has_long_integers(members.front())) id = TypeId::int64;
    }
    return Field{.name = names_.back(), .type = {id}};
  }

  Field in_doubt(std::span<const Holder> holders) {
    std::size_t clash = 1;
    for (Field field = *holders.front().field; unite_into(field, *holders[clash].field);) ++clash;
    const auto disagrees = [&](const Holder& holder) {
      return !unite(holder.field->type, holders[clash].field->type);
    };
    // Types may agree in pairs and still have no union, and then the file before is named.
    const Holder& other = *std::find_if(holders.data(), &holders[clash - 1], disagrees);
    doubts_.push_back(
        {path_,
         fmt::format("column {} is {} in {}, but {} in {} (marquet write with --schema can give it "
                     "one type)",
                     quote(dotted(names_)), to_string(other.field->type),
                     other.members.front().source->name(), to_string(holders[clash].field->type),
                     holders[clash].members.front().source->name()),
         true});
    return *holders.front().field;
  }

  /// Nothing inside a list or map, or for a pandas index that is only in the footer.
  std::optional<std::size_t> leaf_in(const Member& member) const {
    const Metadata& metadata = *member.metadata;
    const std::optional<FieldPath> path = FieldFinder(metadata.schema().fields).follow(names_);
    return path ? std::optional(metadata.leaves(*path).first) : std::nullopt;
  }

  bool is_empty(const Member& member, const Field& field) const {
    const Metadata& metadata = *member.metadata;
    const std::optional<std::size_t> leaf = leaf_in(member);
    return metadata.num_rows() == 0 ||
           (leaf && !field.type.is_nested() && holds_only_nulls(metadata, *leaf));
  }

  bool has_long_integers(const Member& member) const {
    const std::optional<std::size_t> leaf = leaf_in(member);
    return leaf && marquet::has_long_integers(*member.metadata, *leaf);
  }

  std::vector<ColumnDoubt>& doubts_;
  FieldPath path_;
  std::vector<std::string> names_;
};

}  // namespace

std::vector<Field> unite_columns(std::span<const Member> members,
                                 std::vector<ColumnDoubt>& doubts) {
  std::vector<Level> levels;
  for (const Member& member : members) {
    const std::vector<Field>& fields = member.schema->fields;
    if (!levels.empty() && (fields.data() == levels.back().fields.data() ||
                            std::ranges::equal(fields, levels.back().fields, are_alike))) {
      levels.back().members = {levels.back().members.data(), &member + 1};
      continue;
    }
    if (const Field* repeated = repeated_field(fields)) {
      fail(ErrorKind::unsupported, "{}: two columns are named {}, so it can only be read alone",
           member.source->name(), quote(repeated->name));
    }
    levels.push_back({{&member, 1}, fields});
  }
  return Uniter(doubts).unite_level(levels);
}

void doubt_spellings(std::span<const Field> columns, std::span<const Member> members,
                     std::vector<ColumnDoubt>& doubts) {
  std::map<std::string, std::size_t> spellings;
  for (std::size_t at = 0; at < columns.size(); ++at) {
    const std::size_t first = spellings.try_emplace(to_lower(columns[at].name), at).first->second;
    const auto has_both = [&](const Member& member) {
      return member.schema->find(columns[first].name) && member.schema->find(columns[at].name);
    };
    if (first == at || std::ranges::any_of(members, has_both)) continue;
    const std::string message =
        fmt::format("{} and {} are kept as two columns, though only their letter case differs",
                    quote(columns[first].name), quote(columns[at].name));
    doubts.push_back({{first}, message});
    doubts.push_back({{at}, message});
  }
}

}  // namespace marquet
