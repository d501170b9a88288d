// Comparing two inputs. By key, each side goes through the external sorter, and the two are then
// walked together as in a merge. By position it is the same walk, with keys that are always equal.
// Either way only a batch of each side is in hand.

#include "marquet/diff.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "arrow/fit.hpp"
#include "arrow/names.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "marquet/loop.hpp"
#include "operations/diff/equality.hpp"
#include "remote/stores.hpp"
#include "sort/keys.hpp"
#include "sort/sorter.hpp"
#include "text/infer/column_plan.hpp"
#include "text/print/value_writer.hpp"

namespace marquet {

namespace {

/// Without what is no difference among columns either: nullability, and the order of fields.
DataType loosened(DataType type) {
  for (Field& child : type.children) {
    child.nullable = true;
    child.type = loosened(std::move(child.type));
  }
  if (type.id == TypeId::structure) std::ranges::sort(type.children, {}, &Field::name);
  return type;
}

std::string name_of_side(const Input& input) {
  const auto* location = std::get_if<Location>(&input);
  if (location == nullptr) return std::get<std::shared_ptr<InputStream>>(input)->name();
  return location->source ? location->source->name() : shown_name(location->path);
}

/// One input, a row at a time.
class Side {
 public:
  Side(const Input& input, const InputOptions& options)
      : name_(name_of_side(input)),
        rows_(read_inputs({input}, options)),
        given_(rows_->schema()),
        schema_(given_) {}

  const std::string& name() const { return name_; }
  const Schema& given() const { return given_; }
  /// As `given`, but that keys have a type that suits both sides.
  Schema& schema() { return schema_; }

  std::size_t place_of_key(const std::string& name) const {
    try {
      const FieldPath path = given_.resolve(name);
      if (path.size() == 1) return path.front();
      fail(ErrorKind::invalid_argument, "the key {} is not a top-level column", quote(name));
    } catch (const Error& error) {
      throw error.within(name_);
    }
  }

  void sort(const std::vector<SortKey>& keys, std::uint64_t memory_bytes, const Runtime& runtime) {
    encoder_.emplace(schema_, keys);
    const Fitting fitting(given_, schema_, Fit::file);
    Sorter sorter(schema_, keys, memory_bytes, runtime);
    while (std::optional<Batch> batch = rows_->next()) sorter.add(fitting.apply(std::move(*batch)));
    rows_ = sorter.finish();
  }

  bool has_row() {
    while (rows_ && row_ == batch_.num_rows) {
      InterruptScope::poll();
      const std::optional<Batch> batch = rows_->next();
      batch_ = batch ? without_dictionaries(*batch, schema_) : Batch();
      row_ = 0;
      if (!batch) rows_ = nullptr;
      if (batch && encoder_) keys_ = encoder_->encode(batch_);
    }
    return rows_ != nullptr;
  }

  void advance() {
    ++row_;
    ++position_;
  }

  /// Empty if it is not sorted.
  std::string_view key() const { return encoder_ ? keys_[row_] : std::string_view(); }
  const Array& column(std::size_t place) const { return batch_.columns[place]; }
  std::size_t row() const { return row_; }
  std::int64_t position() const { return position_; }

  /// As JSON, which tells text from numbers and from null.
  std::string text_of(std::size_t place) {
    BufferBuilder json;
    values_.append_json(batch_.columns[place], schema_.fields[place].type, row_, json);
    return printable(json.finish().text());
  }

  std::string named_text_of(std::size_t place) {
    return printable(schema_.fields[place].name) + '=' + text_of(place);
  }

 private:
  const std::string name_;
  std::unique_ptr<BatchReader> rows_;  // Null at the end.
  const Schema given_;
  Schema schema_;
  std::optional<sorting::KeyEncoder> encoder_;
  Batch batch_;
  sorting::KeyBytes keys_;
  std::size_t row_ = 0;
  std::int64_t position_ = 0;
  text::ValueWriter values_;
};

class Comparer {
 public:
  Comparer(Side& before, Side& after, Sink& out, const DiffOptions& options)
      : before_(before), after_(after), out_(out), options_(options) {}

  Differences run() {
    std::vector<SortKey> keys;
    for (const std::string& name : options_.keys) {
      agree_on_key(name);
      keys.push_back({name});
    }
    compare_columns();
    if (is_settled()) return found_;
    if (!keys.empty()) {
      for (Side* side : {&before_, &after_})
        side->sort(keys, options_.memory_bytes / 2, options_.input.text.runtime);
    }
    compare_rows();
    if (found_.any()) {
      say(fmt::format("{} changed, {} removed, {} added, {} the same",
                      counted(found_.changed_rows, "row"), found_.removed_rows, found_.added_rows,
                      found_.equal_rows));
    }
    flush();
    return found_;
  }

 private:
  struct Shared {
    std::size_t before = 0;
    std::size_t after = 0;
    Equality are_equal;
  };

  bool is_settled() const { return options_.brief && found_.any(); }

  void agree_on_key(const std::string& name) {
    Field& one = before_.schema().fields[before_.place_of_key(name)];
    Field& other = after_.schema().fields[after_.place_of_key(name)];
    const std::optional<DataType> type = unite(one.type, other.type);
    if (!type) {
      fail(ErrorKind::invalid_argument, "the key {} is {} in {}, but {} in {} (try {})",
           quote(name), to_string(one.type), before_.name(), to_string(other.type), after_.name(),
           text::schema_flag(name, "string"));
    }
    one.type = other.type = *type;
  }

  void compare_columns() {
    const std::vector<Field>& old_fields = before_.given().fields;
    const std::vector<Field>& new_fields = after_.given().fields;
    const auto tell = [&](char sign, const Field& field, const std::string& more) {
      ++found_.columns;
      say(fmt::format("{} column {}: {}{}", sign, printable(field.name),
                      printable(to_string(field.type)), more));
    };
    const FieldPairs pairs(old_fields, new_fields);
    for (const std::size_t at : pairs.left_over) tell('-', old_fields[at], "");
    for (std::size_t at = 0; at < new_fields.size(); ++at) {
      const std::optional<std::size_t> source = pairs.sources[at];
      if (!source) {
        tell('+', new_fields[at], "");
        continue;
      }
      std::optional<Equality> equality =
          Equality::of(before_.schema().fields[*source].type, after_.schema().fields[at].type);
      const std::string type = to_string(new_fields[at].type);
      if (!equality || to_string(loosened(new_fields[at].type)) !=
                           to_string(loosened(old_fields[*source].type))) {
        tell('~', old_fields[*source],
             fmt::format(" -> {}{}", printable(type), equality ? "" : " (values not compared)"));
      }
      if (equality) shared_.push_back({*source, at, std::move(*equality)});
    }
  }

  void compare_rows() {
    while (!is_settled()) {
      const bool has_old = before_.has_row();
      const bool has_new = after_.has_row();
      if (!has_old && !has_new) return;
      const int order = !has_new ? -1 : !has_old ? 1 : before_.key().compare(after_.key());
      if (order == 0) {
        compare_pair();
      } else if (order < 0) {
        tell_of_lone_row('-', before_, found_.removed_rows);
      } else {
        tell_of_lone_row('+', after_, found_.added_rows);
      }
      if (order <= 0) before_.advance();
      if (order >= 0) after_.advance();
    }
  }

  void compare_pair() {
    const auto differs = [&](const Shared& column) {
      return !column.are_equal(before_.column(column.before), before_.row(),
                               after_.column(column.after), after_.row());
    };
    if (std::ranges::none_of(shared_, differs)) {
      ++found_.equal_rows;
      return;
    }
    if (may_list_row()) {
      std::vector<std::string> changes;
      for (const Shared& column : shared_) {
        if (!differs(column)) continue;
        changes.push_back(before_.named_text_of(column.before) + " -> " +
                          after_.text_of(column.after));
      }
      say(fmt::format("~ {}: {}", label_of(before_), fmt::join(changes, ", ")));
    }
    ++found_.changed_rows;
  }

  void tell_of_lone_row(char sign, Side& side, std::int64_t& count) {
    if (may_list_row()) {
      std::vector<std::string> values;
      for (std::size_t at = 0; at < side.given().fields.size(); ++at) {
        if (std::ranges::count(options_.keys, side.given().fields[at].name) == 0)
          values.push_back(side.named_text_of(at));
      }
      say(fmt::format("{} {}{}{}", sign, label_of(side), values.empty() ? "" : ": ",
                      fmt::join(values, ", ")));
    }
    ++count;
  }

  bool may_list_row() const {
    return found_.changed_rows + found_.removed_rows + found_.added_rows <
           options_.limit.value_or(INT64_MAX);
  }

  std::string label_of(Side& side) const {
    if (options_.keys.empty()) return fmt::format("row {}", side.position());
    std::vector<std::string> values;
    for (const std::string& key : options_.keys)
      values.push_back(side.named_text_of(side.place_of_key(key)));
    return fmt::format("{}", fmt::join(values, ", "));
  }

  void say(const std::string& line) {
    constexpr std::size_t worth_a_write = 32 << 10;
    if (options_.brief) return;
    if (!std::exchange(has_begun_, true))
      pending_ = fmt::format("--- {}\n+++ {}\n", before_.name(), after_.name());
    pending_ += line + '\n';
    if (pending_.size() >= worth_a_write) flush();
  }

  void flush() {
    if (!pending_.empty()) out_.write(Buffer::from_string(std::exchange(pending_, {})));
  }

  Side& before_;
  Side& after_;
  Sink& out_;
  const DiffOptions& options_;
  std::vector<Shared> shared_;
  Differences found_;
  std::string pending_;
  bool has_begun_ = false;
};

}  // namespace

Differences diff(const Input& before, const Input& after, Sink& out, const DiffOptions& options) {
  const MemoryScope memory(options.input.text.runtime.memory);
  InputOptions input = options.input;
  if (auto& names = input.columns.items)
    names->insert(names->begin(), options.keys.begin(), options.keys.end());
  Side old_side(before, input);
  Side new_side(after, input);
  return Comparer(old_side, new_side, out, options).run();
}

}  // namespace marquet
