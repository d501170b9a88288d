#include "iceberg/scan/equality_deletes.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/bits.hpp"
#include "base/checked.hpp"
#include "base/fail.hpp"
#include "iceberg/metadata/types.hpp"
#include "iceberg/scan/deletes.hpp"
#include "iceberg/scan/task_maker.hpp"
#include "read/plan/mapping.hpp"
#include "scan/inner_scan.hpp"
#include "scan/query.hpp"
#include "sort/keys.hpp"

namespace marquet::iceberg {

namespace {

bool is_unpartitioned(const PartitionSpec& spec) {
  return std::ranges::all_of(spec.fields, [](const PartitionField& field) {
    return field.transform.kind == Transform::Kind::always_null;
  });
}

/// Encodes `count` columns of a scan's batches, from `first` on.
sorting::KeyEncoder encoder_of(const Scan& scan, std::size_t first, std::size_t count) {
  std::vector<SortKey> keys;
  for (const Field& field : std::span(scan.schema().fields).subspan(first, count))
    keys.push_back({field.name});
  return {scan.schema(), keys};
}

}  // namespace

class EqualityDeletes::Keys {
 public:
  void add(const sorting::KeyBytes& keys, const std::int64_t* sequence_numbers) {
    while (2 * (count_ + keys.offsets.size()) >= slots_.size()) grow();
    for_each_slot(keys, [&](std::size_t row, std::size_t place, std::uint64_t hash) {
      if (slots_[place] == empty) {
        slots_[place] = (hash & ~offset_bits) | entries_.size();
        ++count_;
        entries_.append_value(sequence_numbers[row]);
        entries_.append_value(checked_cast<std::uint32_t>(keys[row].size(), "the length of a key"));
        entries_.append(keys[row]);
      } else if (number_at(slots_[place]) < sequence_numbers[row]) {
        store(entries_.data() + (slots_[place] & offset_bits), sequence_numbers[row]);
      }
    });
  }

  /// Marks the rows that are deleted from a file with this sequence number.
  void mark(const sorting::KeyBytes& keys, std::int64_t sequence_number,
            std::vector<bool>& is_deleted) const {
    for_each_slot(keys, [&](std::size_t row, std::size_t place, std::uint64_t /*hash*/) {
      if (slots_[place] != empty && number_at(slots_[place]) > sequence_number)
        is_deleted[row] = true;
    });
  }

  std::size_t memory_bytes() const {
    return entries_.size() + slots_.size() * sizeof(std::uint64_t);
  }

 private:
  // A slot has its entry's offset, and above that some of the hash, so that a miss touches no
  // entry.
  static constexpr std::uint64_t offset_bits = (std::uint64_t{1} << 48) - 1;
  static constexpr std::uint64_t empty = offset_bits;

  static std::uint64_t hash_of(std::string_view key) { return std::hash<std::string_view>()(key); }

  std::int64_t number_at(std::uint64_t slot) const {
    return marquet::load<std::int64_t>(&entries_.span()[slot & offset_bits]);
  }

  std::string_view key_at(std::uint64_t slot) const {
    const ByteSpan rest = entries_.span().subspan((slot & offset_bits) + sizeof(std::int64_t));
    return as_text(rest.subspan(sizeof(std::uint32_t), marquet::load<std::uint32_t>(rest.data())));
  }

  std::size_t place_of(std::string_view key, std::uint64_t hash) const {
    for (std::size_t place = hash;; ++place) {
      place &= slots_.size() - 1;
      const std::uint64_t slot = slots_[place];
      if (slot == empty || ((slot ^ hash) <= offset_bits && key_at(slot) == key)) return place;
    }
  }

  /// A large table is not in the processor's cache, so a few slots are asked for at once.
  void for_each_slot(const sorting::KeyBytes& keys, const auto& visit) const {
    std::array<std::uint64_t, 32> hashes{};
    for (std::size_t first = 0; first + 1 < keys.offsets.size(); first += hashes.size()) {
      const std::size_t count = std::min(hashes.size(), keys.offsets.size() - 1 - first);
      for (std::size_t at = 0; at < count; ++at) {
        hashes[at] = hash_of(keys[first + at]);
        __builtin_prefetch(&slots_[hashes[at] & (slots_.size() - 1)]);
      }
      for (std::size_t at = 0; at < count; ++at)
        visit(first + at, place_of(keys[first + at], hashes[at]), hashes[at]);
    }
  }

  void grow() {
    slots_.assign(2 * slots_.size(), empty);
    for (std::uint64_t offset = 0; offset < entries_.size();) {
      const std::string_view key = key_at(offset);
      const std::uint64_t hash = hash_of(key);
      slots_[place_of(key, hash)] = (hash & ~offset_bits) | offset;
      offset += sizeof(std::int64_t) + sizeof(std::uint32_t) + key.size();
    }
  }

  BufferBuilder entries_;  // Each is a sequence number, a length and a key.
  std::vector<std::uint64_t> slots_ = std::vector<std::uint64_t>(8, empty);
  std::size_t count_ = 0;
};

EqualityDeletes::EqualityDeletes(SnapshotView view, std::shared_ptr<const ScanPlan> plan)
    : view_(std::move(view)), plan_(std::move(plan)), schema_(view_.schema()) {
  for (const LiveFile& live : plan_->deletes) {
    if (live.file.content != FileContent::equality_deletes) continue;
    if (live.file.equality_ids.empty())
      fail(ErrorKind::corrupt, "file {}: its equality deletes name no column",
           quote(live.file.path));
    const bool is_global = is_unpartitioned(view_.metadata().spec(live.spec_id));
    Group& group = groups_[is_global ? "" : partition_of(live)][live.file.equality_ids];
    group.files.push_back(&live);
    group.newest = std::max(group.newest, live.sequence_number);
  }
  std::map<const Group*, std::int64_t> oldest_data;
  for (const LiveFile& data : plan_->data) {
    const std::vector<const Group*> groups = groups_for(data);
    searched_files_ += groups.empty() ? 0 : 1;
    for (const Group* group : groups) {
      std::int64_t& oldest = oldest_data.try_emplace(group, data.sequence_number).first->second;
      oldest = std::min(oldest, data.sequence_number);
    }
  }
  for (auto& [partition, groups] : groups_) {
    for (auto& [ids, group] : groups) {
      const auto oldest = oldest_data.find(&group);
      if (oldest == oldest_data.end()) continue;
      // The others stay though they do not apply, so that every read of a snapshot shares one
      // table.
      std::erase_if(group.files, [&](const LiveFile* live) {
        return live->sequence_number <= oldest->second &&
               failure_of([&] { check_readable(live->file); });
      });
      for (const std::int32_t id : ids) group.columns.push_back(column_with(id));
      needed_.push_back(&group);
    }
  }
}

std::vector<const EqualityDeletes::Group*> EqualityDeletes::groups_for(const LiveFile& data) const {
  std::vector<const Group*> found;
  for (const std::string& partition : {std::string(), partition_of(data)}) {
    const auto groups = groups_.find(partition);
    if (groups == groups_.end()) continue;
    for (const auto& [ids, group] : groups->second) {
      if (group.newest > data.sequence_number) found.push_back(&group);
    }
  }
  return found;
}

/// A column that was dropped is taken, with any struct around it, from the last schema to have it.
FieldPath EqualityDeletes::column_with(std::int32_t id) {
  std::optional<FieldPath> path = find_field(schema_.columns, id);
  for (const TableSchema& other : std::views::reverse(view_.metadata().schemas)) {
    if (path) break;
    path = find_field(other.columns, id);
    if (!path) continue;
    std::vector<Field>& fields = schema_.columns.fields;
    fields.push_back(other.columns.fields[std::exchange(path->front(), fields.size())]);
    schema_.initial_defaults.insert(other.initial_defaults.begin(), other.initial_defaults.end());
  }
  if (!path || schema_.columns.at(*path).type.is_nested())
    fail(ErrorKind::corrupt,
         "equality deletes name field {}, which is no plain column of the table", id);
  return *path;
}

/// The last column has a delete's sequence number, or a data row's number.
Scan EqualityDeletes::scan_of(std::vector<FileTask> tasks, std::span<const FieldPath> columns,
                              bool of_deletes, const Filter& filter) const {
  // Many data files are searched at once.
  constexpr std::uint64_t budget = 64 << 20;
  const std::uint64_t share =
      of_deletes ? budget / 4 : std::max(budget / searched_files_, budget / 64);
  for (FileTask& task : tasks) task.is_counted = true;
  Query query(
      std::make_shared<const Dataset::State>(std::make_shared<const Schema>(schema_.columns),
                                             listed_tasks(std::move(tasks)),
                                             view_.columns()->options),
      {.columns = std::vector<std::string>(), .validate_utf8 = false, .read_ahead_bytes = share});
  query.filter = filter;
  const auto add = [&](OutputColumn column, const DataType& type) {
    query.schema.fields.push_back({std::to_string(query.columns.size()), type});
    query.columns.push_back(std::move(column));
  };
  for (const FieldPath& path : columns) add({.path = path}, schema_.columns.at(path).type);
  add({of_deletes ? OutputColumn::Origin::task_number : OutputColumn::Origin::row_number},
      {TypeId::int64});
  return Scan(std::make_shared<Scan::Plan>(std::move(query)));
}

void EqualityDeletes::load(const Done& done) {
  constexpr std::size_t groups_at_once = 16;
  const auto self = shared_from_this();
  for_each(
      plan_->call, needed_.size(), groups_at_once,
      [self](std::size_t at, const Done& ended) { self->load(*self->needed_[at], ended); }, done);
}

void EqualityDeletes::load(Group& group, const Done& done) {
  std::string name = "equality";
  for (const FieldPath& path : group.columns) {
    const Field& field = schema_.columns.at(path);
    name += fmt::format(" {} {}", *field.field_id, to_string(field.type));
  }
  for (const LiveFile* live : group.files)
    name += fmt::format(" {} {}", live->sequence_number, live->file.path);
  const auto self = shared_from_this();
  find_or_load<Keys>(
      view_.cache().plans(), {name}, plan_->call,
      [self, &group](const Call& call, const Callback<Sized<Keys>>& land) {
        self->read_keys(group, call, land);
      },
      [self, &group, done](Result<std::shared_ptr<const Keys>> keys) {
        done(failure_of([&] { group.keys = keys.value(); }));
      });
}

void EqualityDeletes::read_keys(const Group& group, const Call& call,
                                const Callback<Sized<Keys>>& done) {
  std::vector<FileTask> tasks;
  for (const LiveFile* live : group.files) {
    check_readable(live->file);
    // Most are small, and then come whole with their footers.
    const auto bytes = static_cast<std::uint64_t>(live->file.file_bytes);
    tasks.push_back({.file = view_.cache().data_file(view_.version(), live->file, live->added_by,
                                                     bytes, 1 << 20, int96_unit_of(view_.schema())),
                     .number = live->sequence_number});
  }
  const auto self = shared_from_this();
  // A column that was merely missing would pass for null, and delete the rows that have none.
  const auto check_columns = [self, &group, tasks, call](std::size_t at, const Done& ended) {
    tasks[at].file.open(
        call, then<File>(call, ended, [self, &group, ended](const File& file) {
          const std::shared_ptr<const key_index::Columns> columns = self->view_.columns();
          const Mapping mapping(file.metadata(), self->schema_.columns, columns->options, {});
          for (const FieldPath& path : group.columns) {
            if (file.metadata().num_rows() == 0 || mapping.leaf_of(path)) continue;
            fail(ErrorKind::corrupt, "{}: the delete file has no column {}", file.name(),
                 quote(dotted_name(self->schema_.columns, path)));
          }
          ended({});
        }));
  };
  for_each(
      call, tasks.size(), requests_at_once, check_columns, then(call, failing(done), [=, &group] {
        const Scan scan = self->scan_of(tasks, group.columns, true, {});
        const auto keys = std::make_shared<Keys>();
        const auto add = [keys,
                          encoder = encoder_of(scan, 0, group.columns.size())](const Batch& batch) {
          keys->add(encoder.encode(batch), batch.columns.back().values.as<std::int64_t>());
        };
        scan_within(scan, call.next_round(), add, then_here(failing(done), [keys, done] {
                      const std::size_t bytes = keys->memory_bytes();
                      done(Sized<Keys>{std::move(*keys), bytes});
                    }));
      }));
}

void EqualityDeletes::find_rows(const LiveFile& data, const Filter& filter,
                                const std::optional<RowSelection>& rows, const Call& call,
                                const Callback<DeletedRows>& done) const {
  const std::vector<const Group*> groups = groups_for(data);
  std::vector<FieldPath> columns;
  for (const Group* group : groups)
    columns.insert(columns.end(), group->columns.begin(), group->columns.end());
  FileTask task = TaskMaker(view_, schema_, plan_->data.size()).task_of(data);
  task.rows = rows;
  const Scan scan = scan_of({std::move(task)}, columns, false, filter);

  std::vector<std::pair<sorting::KeyEncoder, std::shared_ptr<const Keys>>> tests;
  for (std::size_t first = 0; const Group* group : groups) {
    tests.emplace_back(encoder_of(scan, first, group->columns.size()), group->keys);
    first += group->columns.size();
  }
  const auto found = std::make_shared<std::vector<std::int64_t>>();
  const auto search = [tests, found, sequence_number = data.sequence_number](const Batch& batch) {
    std::vector<bool> is_deleted(batch.num_rows);
    for (const auto& [encoder, keys] : tests)
      keys->mark(encoder.encode(batch), sequence_number, is_deleted);
    for (std::size_t row = 0; row < batch.num_rows; ++row) {
      if (is_deleted[row]) found->push_back(batch.columns.back().values.as<std::int64_t>()[row]);
    }
  };
  scan_within(scan, call, search, then_here(failing(done), [found, done] {
                done(found->empty() ? nullptr : DeletedRows(found));
              }));
}

}  // namespace marquet::iceberg
