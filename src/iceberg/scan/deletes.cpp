#include "iceberg/scan/deletes.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <unordered_map>

#include "base/async/join.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "cache/flights.hpp"
#include "iceberg/scan/equality_deletes.hpp"
#include "scan/inner_scan.hpp"
#include "table/deletion_vector.hpp"

namespace marquet::iceberg {
namespace {

bool is_vector(const DataFile& file) {
  return file.content == FileContent::position_deletes &&
         equal_ignoring_case(file.format, "puffin");
}

DeletedRows sorted_rows(std::vector<std::int64_t> rows) {
  if (rows.empty()) return nullptr;
  if (!std::ranges::is_sorted(rows)) std::ranges::sort(rows);
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  return std::make_shared<const std::vector<std::int64_t>>(std::move(rows));
}

DeletedRows united(const DeletedRows& some, const DeletedRows& others) {
  if (!some || !others) return some ? some : others;
  std::vector<std::int64_t> rows;
  std::ranges::set_union(*some, *others, std::back_inserter(rows));
  return sorted_rows(std::move(rows));
}

/// What every path in a position delete file starts with, if its bounds are equal. That is the
/// whole of its one path, unless they were cut and not rounded up.
const std::string* common_start(const DataFile& file) {
  if (file.columns.empty()) return nullptr;
  const ColumnMetrics& paths = file.columns[0];
  return paths.lower_bound && paths.lower_bound == paths.upper_bound ? &*paths.lower_bound
                                                                     : nullptr;
}

bool may_name(const DataFile& deletes, const std::string& path) {
  if (deletes.columns.empty() || deletes.referenced_data_file) return true;
  const auto& lower = deletes.columns[0].lower_bound;
  const auto& upper = deletes.columns[0].upper_bound;
  // By its start alone, in case the upper bound was cut and not rounded up.
  const auto is_above = [&](const std::string& text) {
    return upper && text.compare(0, upper->size(), *upper) > 0;
  };
  const bool are_in_order = !lower || !is_above(*lower);
  return !are_in_order || !(is_above(path) || (lower && path < *lower));
}

/// Finds the vector or position files that apply to a data file, by the specification's rules.
class DeleteIndex {
 public:
  explicit DeleteIndex(const std::vector<LiveFile>& deletes) : deletes_(deletes) {
    for (std::size_t index = 0; index < deletes.size(); ++index) {
      const LiveFile& planned = deletes[index];
      if (planned.file.content == FileContent::equality_deletes) continue;
      if (is_vector(planned.file) && !planned.file.referenced_data_file)
        fail(ErrorKind::corrupt, "file {}: a deletion vector names no data file",
             quote(planned.file.path));
      if (planned.file.referenced_data_file) {
        by_path_[*planned.file.referenced_data_file].push_back(index);
      } else if (const std::string* start = common_start(planned.file)) {
        by_path_[*start].push_back(index);
        by_partition_and_start_[partition_of(planned) + *start].push_back(index);
        start_lengths_.insert(start->size());
      } else {
        by_partition_[partition_of(planned)].push_back(index);
      }
    }
  }

  std::vector<std::size_t> applying_to(const LiveFile& data) const {
    const std::string partition = partition_of(data);
    std::vector<std::size_t> result;
    collect(by_path_, data.file.path, data, result);
    collect(by_partition_, partition, data, result);
    for (const std::size_t length : start_lengths_) {
      if (length >= data.file.path.size()) break;
      collect(by_partition_and_start_, partition + data.file.path.substr(0, length), data, result);
    }
    // A vector has taken in all the positions that came before it.
    const auto is_of_vector = [this](std::size_t index) { return is_vector(deletes_[index].file); };
    const auto vectors = std::ranges::count_if(result, is_of_vector);
    if (vectors > 1)
      fail(ErrorKind::corrupt, "file {}: it has {} deletion vectors", quote(data.file.path),
           vectors);
    if (vectors == 1) std::erase_if(result, std::not_fn(is_of_vector));
    return result;
  }

 private:
  using Groups = std::unordered_map<std::string, std::vector<std::size_t>>;

  void collect(const Groups& groups, const std::string& key, const LiveFile& data,
               std::vector<std::size_t>& result) const {
    const auto group = groups.find(key);
    if (group == groups.end()) return;
    for (const std::size_t index : group->second) {
      const LiveFile& deletes = deletes_[index];
      if (deletes.sequence_number < data.sequence_number || !may_name(deletes.file, data.file.path))
        continue;

      result.push_back(index);
    }
  }

  const std::vector<LiveFile>& deletes_;
  Groups by_path_;
  Groups by_partition_;
  Groups by_partition_and_start_;
  std::set<std::size_t> start_lengths_;
};

std::string column_with(const File& file, std::int32_t id, const char* usual_name, TypeId type) {
  for (const Field& field : file.schema().fields) {
    const bool found = field.field_id ? field.field_id == id : field.name == usual_name;
    const TypeId stored = field.type.is_variable_length() ? TypeId::string : field.type.id;
    if (found && stored == type) return field.name;
  }
  fail(ErrorKind::corrupt, "{}: the delete file has no column {}", file.name(), quote(usual_name));
}

void add_positions(const File& file, const Batch& batch, auto& positions) {
  const Array& paths = batch.columns[0];
  const Array& rows = batch.columns[1];
  if (paths.null_count != 0 || rows.null_count != 0)
    fail(ErrorKind::corrupt, "{}: a delete has no path or position", file.name());
  std::vector<std::int64_t>* list = nullptr;
  for (std::size_t row = 0; row < paths.length; ++row) {
    if (row == 0 || paths.bytes_at(row) != paths.bytes_at(row - 1))
      list = &positions[std::string(paths.bytes_at(row))];
    list->push_back(rows.values.as<std::int64_t>()[row]);
    if (list->back() < 0)
      fail(ErrorKind::corrupt, "{}: a delete's position is negative", file.name());
  }
}

// The whole file in one request, which saves the round that its footer would take.
template <typename Positions>
void read_positions(const SnapshotView& view, const LiveFile& live, const Call& call,
                    const Callback<Sized<Positions>>& done) {
  const Runtime unmetered{call.runtime().executor, call.runtime().memory};
  const Call uncounted({.runtime = unmetered});
  const auto positions = std::make_shared<Positions>();
  const Done give = then_here(failing(done), [positions, done] {
    std::size_t bytes = 0;
    for (const auto& [target, rows] : *positions)
      bytes += 128 + target.size() + 8 * rows.capacity();
    done(Sized<Positions>{std::move(*positions), bytes});
  });
  const auto decode = [=](const File& file) {
    const Scan scan =
        file.read({.columns = {column_with(file, deleted_path_id, "file_path", TypeId::string),
                               column_with(file, deleted_position_id, "pos", TypeId::int64)},
                   .strings = Strings::plain});
    scan_within(
        scan, uncounted,
        [=](const Batch& batch) {
          call.check();
          add_positions(file, batch, *positions);
        },
        give);
  };
  const std::string name = view.version().store->open(live.file.path, std::nullopt)->name();
  const OpenOptions options{.limits = view.cache().options().limits, .runtime = unmetered};
  view.cache().fetch(view.version(), live.file.path, live.added_by, call,
                     then<Buffer>(call, failing(done), [=](Buffer bytes) {
                       File::open_async(memory_source(std::move(bytes), name), options, uncounted,
                                        then<File>(call, failing(done), decode));
                     }));
}

}  // namespace

Deletes::Deletes(SnapshotView view, std::shared_ptr<const ScanPlan> plan)
    : view_(std::move(view)), plan_(std::move(plan)), contents_(plan_->deletes.size()) {
  if (plan_->deletes.empty()) return;
  const DeleteIndex index(plan_->deletes);
  std::vector<bool> seen(plan_->deletes.size());
  for (const LiveFile& data : plan_->data) {
    for (const std::size_t deletes : applying_.emplace_back(index.applying_to(data))) {
      if (seen[deletes]) continue;
      seen[deletes] = true;
      check_readable(plan_->deletes[deletes].file);
      if (!is_vector(plan_->deletes[deletes].file)) needed_.push_back(deletes);
    }
  }
  if (std::ranges::any_of(plan_->deletes, [](const LiveFile& live) {
        return live.file.content == FileContent::equality_deletes;
      }))
    equality_ = std::make_shared<EqualityDeletes>(view_, plan_);
}

void Deletes::load(const Done& done) {
  if (plan_->deletes.empty()) return done({});
  const auto join = std::make_shared<Join>(equality_ ? 2 : 1, done);
  const Done arrive = [join](std::optional<Error> error) { join->arrive(std::move(error)); };
  if (equality_) equality_->load(arrive);
  for_each(
      plan_->call, needed_.size(), requests_at_once,
      [self = shared_from_this()](std::size_t at, const Done& ended) {
        self->load_positions(self->needed_[at], ended);
      },
      arrive);
}

Call Deletes::next_call() const {
  return equality_ ? after_every_round(plan_->call) : plan_->call.next_round();
}

void Deletes::load_positions(std::size_t index, const Done& done) {
  const auto self = shared_from_this();
  const LiveFile& live = plan_->deletes[index];
  find_or_load<Positions>(
      view_.cache().plans(), {live.file.path}, plan_->call,
      [self, &live](const Call& call, const Callback<Sized<Positions>>& land) {
        read_positions(self->view_, live, call, land);
      },
      [self, index, done](Result<std::shared_ptr<const Positions>> positions) {
        done(failure_of([&] { self->contents_[index] = positions.value(); }));
      });
}

LoadDeletes Deletes::positions_of(std::size_t file) const {
  std::vector<std::int64_t> rows;
  for (const std::size_t index : applying_[file]) {
    const DataFile& deletes = plan_->deletes[index].file;
    if (is_vector(deletes)) {
      return vector_loader({deletes.path, deletes.content_offset.value_or(-1),
                            deletes.content_bytes.value_or(-1), deletes.record_count},
                           view_.version().store, view_.cache().plans());
    }
    const auto found = contents_[index]->find(plan_->data[file].file.path);
    if (found != contents_[index]->end())
      rows.insert(rows.end(), found->second.begin(), found->second.end());
  }
  return known_deletes(sorted_rows(std::move(rows)));
}

bool Deletes::are_searched(std::size_t file) const {
  return equality_ && equality_->apply_to(plan_->data[file]);
}

LoadDeletes Deletes::loader(std::size_t file, const Filter& filter,
                            const std::optional<RowSelection>& rows) const {
  if (plan_->deletes.empty()) return nullptr;
  if (!are_searched(file)) return positions_of(file);
  return [equality = equality_, &data = plan_->data[file], filter, rows,
          positions = positions_of(file)](const Call& call, const Callback<DeletedRows>& done) {
    const auto join =
        std::make_shared<JoinOf<DeletedRows>>(2, [done](Result<std::vector<DeletedRows>> both) {
          done(attempt([&] { return united(both.value()[0], both.value()[1]); }));
        });
    const auto part = [&](std::size_t at) -> Callback<DeletedRows> {
      return [join, at](Result<DeletedRows> found) { join->arrive(at, std::move(found)); };
    };
    positions ? positions(call, part(0)) : part(0)(DeletedRows());
    if (const auto error =
            failure_of([&] { equality->find_rows(data, filter, rows, call, part(1)); }))
      join->fail(*error);
  };
}

void find_deleted_rows(const SnapshotView& view, std::shared_ptr<const ScanPlan> plan,
                       const Callback<DeletesByFile>& done) {
  const auto found = std::make_shared<DeletesByFile>(plan->data.size());
  const auto deletes = std::make_shared<Deletes>(view, std::move(plan));
  deletes->load(then_here(failing(done), [=] {
    const Call call = deletes->next_call();
    const auto find = [=](std::size_t file, const Done& ended) {
      const LoadDeletes load = deletes->loader(file, {}, std::nullopt);
      if (!load) return ended({});
      load(call, [found, file, ended](Result<DeletedRows> rows) {
        ended(failure_of([&] { (*found)[file] = rows.value(); }));
      });
    };
    for_each(call, found->size(), requests_at_once, find,
             then_here(failing(done), [found, done] { done(std::move(*found)); }));
  }));
}

void check_readable(const DataFile& file) {
  if (!equal_ignoring_case(file.format, "parquet") && !is_vector(file)) {
    fail(ErrorKind::unsupported, "file {}: the format {} is not supported", quote(file.path),
         quote(file.format));
  }
  if (file.key_metadata) {
    fail(ErrorKind::unsupported, "file {}: encryption is not supported", quote(file.path));
  }
}

}  // namespace marquet::iceberg
