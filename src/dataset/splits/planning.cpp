#include <algorithm>

#include "arrow/names.hpp"
#include "base/async/join.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "dataset/splits/contents.hpp"
#include "filter/accepted.hpp"
#include "filter/relax.hpp"
#include "format/chunk_reader.hpp"
#include "format/footer.hpp"
#include "marquet/loop.hpp"
#include "marquet/split.hpp"
#include "scan/file_queue.hpp"
#include "storage/stored_source.hpp"

namespace marquet {
namespace splits {
namespace {

constexpr std::uint64_t bytes_worth_a_file = 1 << 20;

SharedRead shared_read(const Query& query) {
  const Schema& schema = *query.dataset->schema;
  SharedRead read{schema, query.dataset->options, query.options};
  // A saved value has one meaning.
  FieldFinder fields(schema.fields);
  read.options.where =
      replace_conditions(expression_of(query.options), [&](ColumnCondition condition) {
        const Route route = find_route(schema, fields, condition);
        const DataType type = route.inside ? DataType{TypeId::string} : schema.at(route.path).type;
        // The map's key or the member's name is not known here, and text suits them all.
        for (PathStep& step : condition.steps) step.key = plain_literal(step.key, {TypeId::string});
        if (auto* test = std::get_if<ComparedWith>(&condition.test)) {
          test->literal = plain_literal(test->literal, type);
        } else if (auto* list = std::get_if<InList>(&condition.test)) {
          for (Value& literal : list->literals) literal = plain_literal(literal, type);
        }
        return expression_of(std::move(condition));
      });
  return read;
}

std::string location_of(const File::Handle& file) {
  const auto* source = dynamic_cast<const StoredSource*>(file.object->source.get());
  if (source == nullptr) {
    fail(ErrorKind::unsupported, "{}: only a file with a path or URL can be split", file.name);
  }
  std::string location = source->location();
  if (location.empty()) {
    fail(ErrorKind::unsupported, "{}: a split keeps no URL with a user or query", file.name);
  }
  return location;
}

/// The bytes of the columns that are read, in proportion to the rows that are left.
std::uint64_t bytes_of(const GroupPlan& group, const Metadata& metadata,
                       std::vector<std::size_t> leaves) {
  for (const ChunkPlan& tested : group.chunks) leaves.push_back(tested.leaf);
  std::ranges::sort(leaves);
  leaves.erase(std::unique(leaves.begin(), leaves.end()), leaves.end());
  double bytes = 0;
  for (const std::size_t leaf : leaves) {
    bytes += static_cast<double>(usable_chunk(metadata, group.row_group, leaf).range.length);
  }
  const auto all_rows = static_cast<double>(metadata.row_groups()[group.row_group].num_rows);
  return static_cast<std::uint64_t>(bytes * static_cast<double>(group.rows.count()) / all_rows);
}

Part part_of(const PlannedFile& file, std::vector<std::size_t> row_groups) {
  const File::Handle& handle = *file.query->file;
  Part part{.location = location_of(handle),
            .name = handle.name,
            .metadata = handle.metadata.save(row_groups),
            .int96_unit = handle.metadata.footer().context.int96_unit,
            .row_groups = std::move(row_groups),
            .constants = file.task.constants};
  for (const std::size_t ordinal : part.row_groups) {
    const RowGroupMetadata& group = handle.metadata.row_groups()[ordinal];
    const RowRange rows{group.first_row, group.first_row + group.num_rows};
    if (file.query->rows) {
      const RowSelection chosen = file.query->rows->slice(rows);
      part.rows.insert(part.rows.end(), chosen.ranges().begin(), chosen.ranges().end());
    }
    if (const auto& deleted = file.query->deleted_rows) {
      part.deleted_rows.insert(part.deleted_rows.end(),
                               std::ranges::lower_bound(*deleted, rows.begin),
                               std::ranges::lower_bound(*deleted, rows.end));
    }
  }
  return part;
}

/// Fills splits with row groups, in order.
class Packer {
 public:
  Packer(std::shared_ptr<const Query> query, std::uint64_t target_bytes)
      : query_(std::move(query)),
        shared_(save_shared(shared_read(*query_))),
        target_bytes_(target_bytes) {}

  void add(const PlannedFile& file) {
    if (file.groups.empty()) return;
    const auto& handle = file.query->file;
    if (file.task.ready_groups) {
      fail(ErrorKind::unsupported, "{}: a split cannot hold all that its read needs", handle->name);
    }
    std::vector<std::size_t> leaves;
    if (const auto error =
            failure_of([&] { leaves = query_->for_file(handle, file.task, 0).output_leaves; })) {
      throw error->within(handle->name);
    }
    std::vector<std::size_t> row_groups;
    for (const GroupPlan& group : file.groups) {
      const std::uint64_t bytes = bytes_of(group, handle->metadata, leaves);
      if (size_.rows != 0 &&
          size_.bytes + bytes + parts_.size() * bytes_worth_a_file > target_bytes_) {
        if (!row_groups.empty()) parts_.push_back(part_of(file, std::exchange(row_groups, {})));
        seal();
      }
      row_groups.push_back(group.row_group);
      size_.rows += group.rows.count();
      size_.bytes += bytes;
    }
    parts_.push_back(part_of(file, std::move(row_groups)));
  }

  std::vector<Split> finish() {
    if (!parts_.empty()) seal();
    return std::move(splits_);
  }

 private:
  void seal() {
    splits_.emplace_back(
        save_split(std::exchange(size_, {}), shared_, parts_, query_->options, *query_->dataset));
    parts_.clear();
  }

  const std::shared_ptr<const Query> query_;
  const Buffer shared_;
  const std::uint64_t target_bytes_;
  std::vector<Part> parts_;
  Size size_;
  std::vector<Split> splits_;
};

std::unique_ptr<Stage<PlannedFile>> planned_files(const RunContext& run) {
  return std::make_unique<FileQueue>(run);
}

}  // namespace
}  // namespace splits

std::vector<Split> plan_splits(const Scan& scan, const SplitOptions& options) {
  Scan::Plan& plan = Scan::Plan::of(scan);
  const Query& query = *plan.query;
  if (query.options.limit || query.exact_rows) {
    fail(ErrorKind::invalid_argument, "a scan with a limit, or from take, cannot be split");
  }
  if (query.shuffle) fail(ErrorKind::invalid_argument, "a shuffled scan is split by its ranks");
  if (query.ordering) fail(ErrorKind::invalid_argument, "a scan with order_by cannot be split");
  // The other columns' indexes are of use only to whoever reads them.
  Query pruning = query.without_columns();
  pruning.options.explain = false;
  pruning.needs_footers = true;
  const auto run = std::make_shared<Driver<PlannedFile>>(
      std::make_shared<const Query>(std::move(pruning)), std::make_shared<Loop>());
  splits::Packer packer(plan.query, options.target_bytes);
  run->start(plan, splits::planned_files);
  try {
    while (const std::optional<PlannedFile> file = run->wait_for_next()) packer.add(*file);
  } catch (...) {
    run->stop(Error::current());
    throw;
  }
  return packer.finish();
}

}  // namespace marquet
