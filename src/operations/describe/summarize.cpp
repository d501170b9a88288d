#include <algorithm>
#include <array>

#include "arrow/names.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "dataset/opening.hpp"
#include "dataset/search.hpp"
#include "dataset/stray_file.hpp"
#include "dataset/tables.hpp"
#include "iceberg/catalog/version_folder.hpp"
#include "marquet/describe.hpp"
#include "operations/describe/data_summary.hpp"
#include "operations/describe/file_summary.hpp"
#include "operations/inputs.hpp"
#include "operations/scan_tasks.hpp"
#include "read/plan/mapping.hpp"
#include "remote/stores.hpp"

namespace marquet {

namespace {

/// The field of a file, `depth` structs down, whose leaves include `leaf`.
FieldPath field_with_leaf(const Metadata& file, std::size_t leaf, std::size_t depth) {
  FieldPath path;
  while (path.size() < depth) {
    const std::vector<Field>& fields =
        path.empty() ? file.schema().fields : file.schema().at(path).type.children;
    path.push_back(0);
    const auto ends_before = [&](const Field& field) {
      path.back() = static_cast<std::size_t>(&field - fields.data());
      return file.leaves(path).second <= leaf;
    };
    path.back() = static_cast<std::size_t>(std::ranges::partition_point(fields, ends_before) -
                                           fields.begin());
  }
  return path;
}

/// Adds up the footers of a dataset's files, whose columns it finds as a scan would.
class Totaller {
 public:
  Totaller(const Dataset::State& dataset, DataSummary& summary)
      : dataset_(dataset), summary_(summary) {
    add_columns(dataset.schema->fields, {}, "");
  }

  void add(const File& file, const FileTask& task) {
    const Metadata& footer = file.metadata();
    const std::uint64_t bytes = footer.file_bytes();
    summary_.smallest_file =
        summary_.files++ == 0 ? bytes : std::min(summary_.smallest_file, bytes);
    summary_.largest_file = std::max(summary_.largest_file, bytes);
    summary_.bytes += bytes;
    summary_.row_groups += footer.row_groups().size();
    summary_.rows += footer.num_rows();
    const Mapping mapping = dataset_.single_file
                                ? Mapping(footer)
                                : Mapping(footer, *dataset_.schema, dataset_.options,
                                          task.constants, dataset_.constants_win);
    for (std::size_t at = 0; at < paths_.size(); ++at)
      add_column(file, task, mapping, paths_[at], summary_.columns[at]);
  }

 private:
  void add_columns(const std::vector<Field>& fields, FieldPath path, const std::string& prefix) {
    path.push_back(0);
    for (const Field& field : fields) {
      if (field.type.id == TypeId::structure && field.type.annotation.empty()) {
        add_columns(field.type.children, path, prefix + field.name + '.');
      } else {
        paths_.push_back(path);
        summary_.columns.push_back(
            {prefix + field.name, field.type, 0, {.null_count = 0, .value_count = 0}});
      }
      ++path.back();
    }
  }

  static void add_column(const File& file, const FileTask& task, const Mapping& mapping,
                         const FieldPath& path, ColumnTotals& column) {
    using Kind = FieldPlan::Kind;
    const Metadata& footer = file.metadata();
    Result<FieldPlan> plan = attempt([&] { return mapping.filter_column(path); });
    const FieldPlan found = plan.ok() ? plan.value() : FieldPlan{.kind = Kind::derived};
    const bool is_located =
        found.leaf && (found.kind == Kind::leaf || found.kind == Kind::structure);
    // The mapping fails for a column that is nested only in some files.
    const std::optional<FieldPath> stored = is_located
                                                ? field_with_leaf(footer, *found.leaf, path.size())
                                            : plan.ok() ? std::nullopt
                                                        : footer.schema().find(column.name);
    Statistics values;
    std::string form;
    if (stored) {
      values = add_stored(footer, *stored, column);
      form = to_string(footer.schema().at(*stored).type);
    } else if (found.kind == Kind::row_number ||
               std::ranges::count(task.constants, path, &std::pair<FieldPath, Value>::first) != 0) {
      form = to_string(column.type);
    }
    if (found.kind == Kind::constant) {
      values = statistics_of_constant(found.constant);
      values.null_count = found.constant.is_null() ? footer.num_rows() : 0;
    }
    values.value_count = footer.num_rows();
    add_values(values, column);
    if (footer.num_rows() != 0) add_form(form, file.name(), column);
  }

  /// Returns what the footer tells of its values.
  static Statistics add_stored(const Metadata& footer, const FieldPath& field,
                               ColumnTotals& column) {
    const auto [first, end] = footer.leaves(field);
    const std::size_t groups = footer.row_groups().size();
    bool has_page_index = true;
    bool has_bloom_filter = false;
    Statistics values;
    for (std::size_t leaf = first; leaf < end; ++leaf) {
      ColumnSummary chunks = summarise_column(footer, leaf);
      column.bytes += chunks.bytes;
      has_page_index = has_page_index && chunks.offset_indexes == groups;
      has_bloom_filter = has_bloom_filter || (groups != 0 && chunks.bloom_filters == groups);
      if (!footer.schema().at(field).type.is_nested()) values = std::move(chunks.statistics);
    }
    ++column.stored;
    column.page_indexes += has_page_index ? 1 : 0;
    column.bloom_filters += has_bloom_filter ? 1 : 0;
    return values;
  }

  static void add_values(Statistics values, ColumnTotals& column) {
    if (values.value_count == 0) return;
    // A bound of a type that clashes with the column's leaves the range unknown.
    for (std::optional<Value>* bound : {&values.min, &values.max}) {
      if (*bound)
        *bound = column.type.is_nested() ? std::nullopt : exactly_as(**bound, column.type);
    }
    const std::int64_t count = column.statistics.value_count.value() + values.value_count.value();
    column.statistics = combine(std::array{column.statistics, values});
    column.statistics.value_count = count;
  }

  static void add_form(const std::string& type, const std::string& file, ColumnTotals& column) {
    const auto form = std::ranges::find(column.forms, type, &ColumnForm::type);
    ++(form == column.forms.end() ? column.forms.emplace_back(ColumnForm{type, 0, file}) : *form)
          .files;
  }

  const Dataset::State& dataset_;
  DataSummary& summary_;
  std::vector<FieldPath> paths_;  // Of `summary_.columns`.
};

std::vector<std::optional<File>> open_files_of(const std::vector<FileTask>& tasks,
                                               const Runtime& runtime) {
  using Open = std::optional<File>;
  const auto shared = std::make_shared<const std::vector<FileTask>>(tasks);
  return wait_for_each<Open>(
      tasks.size(), runtime,
      [shared](std::size_t at, const Call& call, const Callback<Open>& done) {
        (*shared)[at].file.open(
            call, [done](Result<File> file) { done(attempt([&] { return Open(file.value()); })); });
      });
}

DataSummary summary_of(const Scan& scan, std::string name) {
  const std::shared_ptr<const Dataset::State> dataset = Scan::Plan::of(scan).query->dataset;
  const std::vector<FileTask> tasks = tasks_of(*dataset, {}, std::nullopt).tasks;
  DataSummary summary{.name = std::move(name)};
  Totaller totals(*dataset, summary);
  const std::vector<std::optional<File>> files =
      tasks.empty() ? std::vector<std::optional<File>>()
                    : open_files_of(tasks, dataset->options.runtime);
  for (std::size_t at = 0; at < tasks.size(); ++at) {
    try {
      totals.add(files[at].value(), tasks[at]);
    } catch (const Error& error) {
      throw error.within(files[at].value().name());
    }
  }
  if (std::ranges::any_of(tasks,
                          [](const FileTask& task) { return task.load_deletes != nullptr; })) {
    summary.deleted_rows = summary.rows - scan.count();
    summary.rows -= summary.deleted_rows;
  }
  return summary;
}

/// Naming no column, it is not stopped by one on whose type the files clash.
ReadOptions no_columns() { return {.columns = std::vector<std::string>()}; }

/// The rest of a report is still worth having if this fails.
void add_key_index(DataSummary& summary, const std::function<IndexStatus()>& status) {
  try {
    summary.key_index = status();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::cancelled || error.kind() == ErrorKind::external) throw;
    summary.key_index_doubt = error.what();
  }
}

/// An Iceberg table's index is named in its metadata, which is a read-only catalog of its own.
IndexStatus index_of_iceberg_root(const Location& root, const OpenOptions& options) {
  const SearchResult found = wait_for<SearchResult>(
      [root, options](const Call& call, Callback<SearchResult> done) {
        search(root, options, call, std::move(done), {.with_table = true});
      },
      {.runtime = options.runtime, .timeout = options.timeout});
  const auto number = [](const ObjectVersion& object) {
    return iceberg::VersionFolder::number_of(object.location);
  };
  const ObjectVersion& newest = *std::ranges::max_element(found.table.value().versions, {}, number);
  if (number(newest) == 0)
    fail(ErrorKind::unsupported, "it takes the table's catalog: see marquet table inspect");
  iceberg::CatalogOptions catalog;
  catalog.storage = root.storage;
  return iceberg::Table::load(iceberg::open_catalog(newest.location, catalog),
                              iceberg::TableName::parse("any.name"), options)
      .index_status();
}

DataSummary summary_in_place(const std::vector<Input>& inputs, const OpenOptions& options) {
  std::vector<Location> locations;
  for (const Input& input : inputs) locations.push_back(std::get<Location>(input));
  const OpenedFiles opened = wait_for<OpenedFiles>(
      [locations, options](const Call& call, Callback<OpenedFiles> done) {
        open_locations(locations, {.open = options}, call, std::move(done));
      },
      {.runtime = options.runtime, .timeout = options.timeout});
  const Location& first = locations.front();
  std::string name = first.source ? first.source->name() : shown_name(first.path);
  if (locations.size() > 1) name += fmt::format(" and {} more", locations.size() - 1);
  DataSummary summary = summary_of(
      opened.dataset ? opened.dataset->read(no_columns()) : opened.files.front().read(no_columns()),
      name);
  if (opened.table) summary.table_version = opened.table->version;
  add_key_index(summary, [&] {
    if (locations.size() > 1)
      fail(ErrorKind::unsupported, "an index belongs to one folder or file");
    return opened.table && opened.table->iceberg ? index_of_iceberg_root(first, options)
                                                 : index_status(first, options);
  });
  return summary;
}

std::string printed(const DataSummary& summary, bool as_json) {
  return as_json ? summary_as_json(summary) : summary_as_text(summary);
}

}  // namespace

bool ColumnTotals::drifts() const {
  return forms.size() > 1 || (forms.size() == 1 && forms.front().type != to_string(type));
}

std::string summarize_copy(const File& copy, std::size_t parts, bool as_json) {
  DataSummary summary = summary_of(copy.read(no_columns()), copy.name());
  summary.is_text = true;
  summary.files = parts;
  return printed(summary, as_json);
}

std::string summarize(const std::vector<Input>& inputs, const InputOptions& reading,
                      const DescribeOptions& options) {
  const auto is_converted = [&](const Input& input) {
    return calls_for_conversion(input, reading.text);
  };
  if (!inputs.empty() && std::ranges::none_of(inputs, is_converted)) {
    Result<DataSummary> summary = attempt([&] { return summary_in_place(inputs, reading.open); });
    if (summary.ok() || !may_be_text(summary.error()))
      return printed(summary.value(), options.json);
  }
  const Spooled spooled = spool_inputs(inputs, reading);
  if (spooled.is_copy) return summarize_copy(spooled.file, spooled.parts, options.json);
  DataSummary summary = summary_of(spooled.file.read(no_columns()), spooled.file.name());
  summary.key_index.emplace();
  return printed(summary, options.json);
}

std::string summarize(const iceberg::Table& table, const DescribeOptions& options) {
  DataSummary summary = summary_of(table.read(no_columns()), printable(to_string(table.name())));
  if (const auto id = table.version().metadata->current_snapshot_id)
    summary.table_version = std::to_string(*id);
  add_key_index(summary, [&] { return table.index_status(); });
  return printed(summary, options.json);
}

}  // namespace marquet
