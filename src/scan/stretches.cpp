#include "scan/stretches.hpp"

#include "format/chunk_reader.hpp"

#include "scan/file_queue.hpp"

namespace marquet {

namespace {

Stretch stretch_of(const Order& order, std::span<const Statistics> known, std::int64_t task,
                   Stretch::Kind kind, RowRange rows, std::int64_t count) {
  return {kind, order.bound(Order::End::first, known, task, rows.begin),
          order.bound(Order::End::last, known, task, rows.end - 1), rows, count};
}

/// A file that is open, as the read of its keys sees it.
class KeysInFile : public std::enable_shared_from_this<KeysInFile> {
 public:
  KeysInFile(std::shared_ptr<const Order> order, FileQuery query, std::int64_t task)
      : order_(std::move(order)), query_(std::move(query)), task_(task), store_(query_.file) {}

  std::vector<Stretch> row_groups() const {
    std::vector<Stretch> all;
    for (const RowGroupMetadata& group : query_.file->metadata.row_groups()) {
      const RowRange rows = rows_of(group.ordinal);
      const std::int64_t count = query_.rows_within(rows).count();
      // One that was asked for and is not described is left for the planner to report.
      const bool is_chosen = query_.row_groups
                                 ? std::ranges::binary_search(*query_.row_groups, group.ordinal)
                                 : group.described;
      if (count == 0 || !is_chosen || (group.described && is_ruled_out(group.ordinal))) continue;
      const std::vector<Statistics> known = statistics_of(group.ordinal);
      const auto kind = group.described && telling_key(group.ordinal, known)
                            ? Stretch::Kind::row_group
                            : Stretch::Kind::rows;
      all.push_back(stretch_of(*order_, known, task_, kind, rows, count));
      all.back().row_group = group.ordinal;
    }
    return all;
  }

  void pages(Stretch group, const Call& call, const Callback<std::vector<Stretch>>& done) {
    const ChunkMetadata chunk = chunk_of(
        group.row_group, telling_key(group.row_group, statistics_of(group.row_group)).value());
    std::vector<IndexRange> wanted;
    for (const ByteRange range : {*chunk.column_index, *chunk.offset_index}) {
      if (!store_.bytes({range, ArtifactKind::index_bytes}))
        wanted.emplace_back(range, ArtifactKind::index_bytes);
    }
    fetch_indexes(query_.file, wanted, call,
                  then<std::vector<Buffer>>(call, failing(done),
                                            [self = shared_from_this(), group = std::move(group),
                                             wanted, done](const std::vector<Buffer>& bytes) {
                                              for (std::size_t at = 0; at < bytes.size(); ++at)
                                                self->store_.supply(wanted[at], bytes[at]);
                                              done(self->pages_at_hand(group));
                                            }));
  }

 private:
  RowRange rows_of(std::size_t row_group) const {
    const RowGroupMetadata& group = query_.file->metadata.row_groups()[row_group];
    return {group.first_row, group.first_row + group.num_rows};
  }

  ChunkMetadata chunk_of(std::size_t row_group, std::size_t key) const {
    return usable_chunk(query_.file->metadata, row_group, *query_.columns[key].leaf);
  }

  bool is_ruled_out(std::size_t row_group) const {
    return query_.filter
        .simplified([&](const ColumnTest& test) {
          const bool may_match =
              !test.on_leaf() ||
              test.predicate.may_match(
                  usable_chunk(query_.file->metadata, row_group, test.leaf()).statistics);
          return may_match ? std::nullopt : std::optional(false);
        })
        .never();
  }

  std::vector<Statistics> statistics_of(std::size_t row_group) const {
    std::vector<Statistics> known(order_->size());
    if (!query_.file->metadata.row_groups()[row_group].described) return known;
    for (std::size_t key = 0; key < known.size(); ++key) {
      const FieldPlan& column = query_.columns[key];
      if (column.kind == FieldPlan::Kind::leaf) known[key] = chunk_of(row_group, key).statistics;
      if (column.kind == FieldPlan::Kind::constant)
        known[key] = statistics_of_constant(column.constant);
    }
    return known;
  }

  /// The key whose pages to go by: the first that has more than one value here, if it has an index.
  std::optional<std::size_t> telling_key(std::size_t row_group,
                                         std::span<const Statistics> known) const {
    for (std::size_t key = 0; key < known.size(); ++key) {
      if (query_.columns[key].kind == FieldPlan::Kind::constant) continue;
      const bool is_one_value =
          known[key].min && known[key].min == known[key].max && known[key].null_count == 0;
      if (is_one_value && key + 1 < known.size()) continue;
      if (query_.columns[key].kind != FieldPlan::Kind::leaf) break;
      const ChunkMetadata chunk = chunk_of(row_group, key);
      if (chunk.column_index && chunk.offset_index && !has_one_data_page(chunk)) return key;
      break;
    }
    return std::nullopt;
  }

  std::vector<Stretch> pages_at_hand(Stretch group) {
    std::vector<Statistics> known = statistics_of(group.row_group);
    const std::size_t key = telling_key(group.row_group, known).value();
    const ChunkMetadata chunk = chunk_of(group.row_group, key);
    const auto bounds = store_.column_index(chunk, *query_.columns[key].leaf);
    const auto places = store_.offset_index(chunk, group.rows.size());
    group.kind = Stretch::Kind::rows;
    if (!bounds || !places || places->pages.empty() ||
        bounds->index.pages.size() != places->pages.size())
      return {group};
    std::vector<Stretch> all;
    for (std::size_t page = 0; page < places->pages.size(); ++page) {
      const std::int64_t begin = group.rows.begin + places->pages[page].first_row;
      const RowRange rows{begin, begin + places->pages[page].num_rows};
      const std::int64_t count = query_.rows_within(rows).count();
      if (count == 0) continue;
      known[key] = bounds->index.pages[page];
      Stretch& own =
          all.emplace_back(stretch_of(*order_, known, task_, Stretch::Kind::rows, rows, count));
      // A page index may say less than the footer does.
      if (order_->compare_keys(own.first, group.first) < 0) own.first.keys = group.first.keys;
    }
    return all;
  }

  const std::shared_ptr<const Order> order_;
  const FileQuery query_;
  const std::int64_t task_;
  IndexStore store_;
};

}  // namespace

Stretch stretch_of_file(const Order& order, const FileTask& task) {
  std::vector<Statistics> known(order.size());
  for (std::size_t key = 0; key < known.size(); ++key) {
    for (const auto& [path, statistics] : task.bounds) {
      if (order.field_of(key) != nullptr && *order.field_of(key) == path) known[key] = statistics;
    }
  }
  // Those that an index chose are few, and it has no footer to say more.
  if (task.ready_groups)
    return stretch_of(order, known, task.number, Stretch::Kind::rows, {0, INT64_MAX}, 0);
  return stretch_of(order, known, task.number, Stretch::Kind::file, {0, INT64_MAX},
                    task.num_rows.value_or(0));
}

void take_apart(const Stretch& whole, const FileTask& task,
                const std::shared_ptr<const Order>& order, const std::shared_ptr<const Query>& keys,
                const std::shared_ptr<Explanation>& explanation, const Call& call,
                const Callback<std::vector<Stretch>>& done) {
  task.file.open(call, then<File>(call, failing(done), [=](const File& file) {
                   const Callback<std::vector<Stretch>> named =
                       [done, name = file.name()](Result<std::vector<Stretch>> parts) {
                         parts.ok() ? done(std::move(parts)) : done(parts.error().within(name));
                       };
                   then_here(failing(named), [&] {
                     count_file(call, task, file, is_lookup(keys->filter));
                     const auto handle =
                         explanation ? explanation->watch(*file.handle()) : file.handle();
                     const auto opened = std::make_shared<KeysInFile>(
                         order, keys->for_file(handle, task, 0), task.number);
                     whole.kind == Stretch::Kind::file ? named(opened->row_groups())
                                                       : opened->pages(whole, call, named);
                   })({});
                 }));
}

}  // namespace marquet
