#include "key_index/read/lookup.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/text.hpp"
#include "filter/inner_test.hpp"
#include "key_index/page_maps.hpp"
#include "read/plan/mapping.hpp"

namespace marquet::key_index {
namespace {

/// About what a row takes in a list.
constexpr std::uint64_t bytes_a_listed_row = 3;

/// Past this much of a run's blocks or lists, the rows alone would be a burden.
constexpr std::uint64_t most_block_bytes = std::uint64_t{128} << 20;
constexpr std::uint64_t most_list_bytes = std::uint64_t{4} << 20;

/// Scattered rows that are a sixteenth of all leave hardly a page unread.
std::uint64_t list_bytes_worth_a_scan(const RunEntry& run) {
  return std::clamp<std::uint64_t>(static_cast<std::uint64_t>(run.rows) / 16 * bytes_a_listed_row,
                                   block_bytes, most_list_bytes);
}

/// The leaves that a read needs of the newest file of a run, as a guess at those of the others.
std::vector<std::size_t> likely_leaves(const Contents& contents, const Columns& columns,
                                       const TaskQuery& query) {
  std::vector<std::size_t> leaves;
  if (contents.files.empty()) return leaves;
  std::vector<FieldPath> paths = query.columns;
  add_tested_columns(query.filter, paths);
  std::ranges::sort(paths);
  paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
  failure_of([&] {
    const Mapping mapping(contents.outline(contents.files.back().kind), *columns.schema,
                          columns.options, {});
    for (const FieldPath& path : paths)
      mapping.column(path, columns.schema->at(path).type).add_leaves(leaves);
  });
  return leaves;
}

}  // namespace

Lookup::Lookup(std::shared_ptr<Index> index, std::shared_ptr<const Columns> columns,
               TaskQuery query, Call call)
    : index_(std::move(index)),
      edition_(index_->edition()),
      columns_(std::move(columns)),
      query_(std::move(query)),
      call_(std::move(call)) {}

void Lookup::start(const std::shared_ptr<Index>& index,
                   const std::shared_ptr<const Columns>& columns, const TaskQuery& query,
                   const Call& call, const Callback<std::shared_ptr<Lookup>>& done) {
  then_here(failing(done),
            [&] { std::make_shared<Lookup>(index, columns, query, call)->probe(true, done); })({});
}

void Lookup::probe(bool may_reload, const Callback<std::shared_ptr<Lookup>>& done) {
  if (!edition_ || !gather_tests(query_.filter)) {
    return index_->tell(call_, [done] { done(std::shared_ptr<Lookup>()); });
  }
  for (const Test& test : tests_) test_numbers_.emplace(test.predicate, test_numbers_.size());
  for (const std::shared_ptr<Run>& run : edition_->runs)
    probes_.push_back({run, {*index_, run}, run->contents.load()});

  const auto self = shared_from_this();
  const auto is_gone = [](const Probe& each) {
    return each.error && each.error->kind() == ErrorKind::not_found;
  };
  const auto after_blocks = [=, this] {
    // An update removes the runs that it has merged, and the root then names another.
    if (may_reload && std::ranges::any_of(probes_, is_gone)) {
      call_ = call();
      return index_->load(call_, then_here(failing(done), [self, done] {
                            std::make_shared<Lookup>(self->index_, self->columns_, self->query_,
                                                     self->call())
                                ->probe(false, done);
                          }));
    }
    choose_tests(query_.filter, chosen_);
    round([this](Probe& each) { ask_for_lists(each); }, [this](Probe& each) { collect_rows(each); },
          then_here(failing(done), [self, done] { done(self); }));
  };
  round([this](Probe& each) { ask_for_blocks(each); }, [this](Probe& each) { read_blocks(each); },
        then_here(failing(done), after_blocks));
}

/// Whether some tests of keys hold every match between them. If so, adds all that could be chosen.
bool Lookup::gather_tests(const Filter& filter) {
  if (filter.kind() == Filter::Kind::predicate) {
    const Predicate* predicate = test_of_key(filter.predicate());
    if (predicate == nullptr || !predicate->points()) return false;
    const auto key = std::ranges::find_if(edition_->keys, [&](const Key& each) {
      return columns_->is_key(predicate->column(), each);
    });
    if (key != edition_->keys.end()) tests_.push_back({predicate, &*key});
    return key != edition_->keys.end();
  }
  const std::size_t before = tests_.size();
  for (const Filter& child : filter.children()) {
    if (gather_tests(child) || filter.kind() == Filter::Kind::all_of) continue;
    tests_.resize(before);
    break;
  }
  return tests_.size() > before;
}

/// Has each usable run `ask` for bytes, fetches them together, and has each `use` them.
void Lookup::round(const Step& ask, const Step& use, const Done& done) {
  const auto on_each = [this](const Step& step) {
    for (Probe& each : probes_) {
      if (each.is_usable()) each.error = failure_of([&] { step(each); });
    }
    call_.check();
  };
  const auto use_all = [self = shared_from_this(), on_each, use, done] {
    on_each(use);
    done({});
  };
  on_each(ask);
  const auto lacks_some = [](const Probe& each) {
    return each.is_usable() && each.bytes.lacks_some();
  };
  const auto asking = static_cast<std::size_t>(std::ranges::count_if(probes_, lacks_some));
  if (asking == 0) return use_all();

  call_ = call();
  const auto join = std::make_shared<Join>(asking + 1, then(call_, done, use_all));
  for (Probe& each : probes_) {
    if (!lacks_some(each)) continue;
    each.bytes.fetch(call_, [&each, join](std::optional<Error> error) {
      each.error = std::move(error);
      join->arrive();
    });
  }
  join->arrive();
}

void Lookup::ask_for_blocks(Probe& probe) {
  const RunEntry& run = probe.run->entry;
  std::uint64_t bytes = 0;
  for (const Test& test : tests_) {
    Finding& finding = probe.findings.emplace_back();
    const std::uint64_t seed = test.key->seed();
    for (const KeyType& stored : run.types) {
      const auto hashes =
          stored.seed == seed ? hashes_to_probe(*test.predicate, stored.type, seed) : std::nullopt;
      if (!hashes) continue;
      finding.types.push_back(stored.type);
      finding.hashes.insert(finding.hashes.end(), hashes->begin(), hashes->end());
    }
    std::ranges::sort(finding.hashes);
    finding.hashes.erase(std::unique(finding.hashes.begin(), finding.hashes.end()),
                         finding.hashes.end());
    bytes += finding.hashes.size() * run.shape.window * block_bytes;
  }
  probe.is_dearer_than_a_scan = std::min(bytes, run.blocks.length) > most_block_bytes;
  if (probe.is_dearer_than_a_scan) return;

  for (const Finding& finding : probe.findings) {
    for (const std::uint64_t hash : finding.hashes) probe.bytes.need(window_of(run, hash));
  }
  if (!probe.contents) probe.bytes.need(run.contents);
  if (!query_.leaves) return;
  probe.bytes.offer_maps(probe.contents.get(),
                         probe.contents ? likely_leaves(*probe.contents, *columns_, query_)
                                        : std::vector<std::size_t>());
}

void Lookup::read_blocks(Probe& probe) {
  const RunEntry& run = probe.run->entry;
  if (!probe.contents) {
    index_->parse_contents(*probe.run, probe.bytes.get(run.contents));
    probe.contents = probe.run->contents.load();
  }
  std::vector<Entry> entries;
  for (Finding& finding : probe.findings) {
    for (const std::uint64_t hash : finding.hashes) {
      const ByteRange window = window_of(run, hash);
      entries.clear();
      read_entries(run, probe.bytes.get(window), window.offset, hash, entries);
      if (!entries.empty() && std::cmp_greater_equal(entries.front().value, run.rows)) {
        finding.cost += finding.lists
                            .emplace_back(list_of(run, entries.front(),
                                                  entries.size() == 2 ? &entries.back() : nullptr))
                            .length;
        continue;
      }
      for (const Entry& entry : entries) {
        const auto row = static_cast<std::int64_t>(entry.value);
        if (row >= run.rows) fail(ErrorKind::corrupt, "an entry names a row that is not there");
        finding.rows.push_back({row, row + 1});
        finding.cost += bytes_a_listed_row;
      }
    }
  }
}

/// Of the terms of an AND, the one with the fewest rows is enough. Gives what the choice costs.
std::optional<std::uint64_t> Lookup::choose_tests(const Filter& filter,
                                                  std::vector<std::size_t>& chosen) const {
  if (filter.kind() == Filter::Kind::predicate) {
    const auto test = test_numbers_.find(test_of_key(filter.predicate()));
    if (test == test_numbers_.end()) return std::nullopt;
    chosen.push_back(test->second);
    std::uint64_t cost = 0;
    for (const Probe& each : probes_) {
      if (!each.is_usable()) continue;
      const Finding& finding = each.findings[test->second];
      cost += finding.types.empty() ? list_bytes_worth_a_scan(each.run->entry) : finding.cost;
    }
    return cost;
  }
  std::optional<std::uint64_t> total;
  std::vector<std::size_t> best;
  for (const Filter& child : filter.children()) {
    std::vector<std::size_t> own;
    const std::optional<std::uint64_t> cost = choose_tests(child, own);
    if (filter.kind() == Filter::Kind::any_of) {
      if (!cost) return std::nullopt;
      total = total.value_or(0) + *cost;
      best.insert(best.end(), own.begin(), own.end());
    } else if (cost && (!total || cost < total)) {
      total = cost;
      best = std::move(own);
    }
  }
  chosen.insert(chosen.end(), best.begin(), best.end());
  return total;
}

void Lookup::ask_for_lists(Probe& probe) {
  std::vector<ByteRange> lists;
  std::uint64_t bytes = 0;
  for (const std::size_t test : chosen_) {
    for (const ByteRange list : probe.findings[test].lists)
      bytes += lists.emplace_back(list).length;
  }
  probe.is_dearer_than_a_scan = bytes > list_bytes_worth_a_scan(probe.run->entry);
  if (probe.is_dearer_than_a_scan) return;
  for (const ByteRange list : lists) probe.bytes.need(list);
}

void Lookup::collect_rows(Probe& probe) {
  std::vector<RowRange> ranges;
  for (const std::size_t test : chosen_) {
    const Finding& finding = probe.findings[test];
    ranges.insert(ranges.end(), finding.rows.begin(), finding.rows.end());
    for (const ByteRange list : finding.lists)
      read_list(probe.run->entry, probe.bytes.get(list), list.offset, ranges);
  }
  const RowSelection all = RowSelection::from_ranges(std::move(ranges));
  for (RowRange rows : all.ranges()) {
    while (rows.size() > 0) {
      const std::size_t file = probe.contents->file_of_row(rows.begin);
      const RowRange extent = probe.contents->rows_of(file);
      const std::int64_t end = std::min(rows.end, extent.end);
      probe.rows[file].add({rows.begin - extent.begin, end - extent.begin});
      rows.begin = end;
    }
  }
}

std::vector<std::shared_ptr<const Contents>> Lookup::contents() const {
  std::vector<std::shared_ptr<const Contents>> all;
  for (const Probe& each : probes_) {
    if (each.is_usable()) all.push_back(each.contents);
  }
  return all;
}

bool Lookup::covers_kind(const Probe& probe, std::size_t kind) const {
  const Metadata& outline = probe.contents->outline(kind);
  return outline.num_rows() == 0 || std::ranges::all_of(chosen_, [&](std::size_t test) {
           const std::uint64_t seed = tests_[test].key->seed();
           const HashedKey* hashed = probe.contents->kinds[kind].find(seed);
           if (hashed == nullptr || !hashed->leaf ||
               *hashed != columns_->find(outline, tests_[test].predicate->column(), seed))
             return false;
           return hashed->as.type.id == TypeId::null ||
                  std::ranges::count(probe.findings[test].types, hashed->as.type) != 0;
         });
}

std::optional<Lookup::Cover> Lookup::cover_of(const FileId& id) {
  for (Probe& each : probes_) {
    if (!each.is_usable()) continue;
    for (const std::size_t file : each.contents->find(id)) {
      const std::size_t kind = each.contents->files[file].kind;
      const auto [known, is_new] = each.covered_kinds.try_emplace(kind);
      if (is_new) known->second = covers_kind(each, kind);
      if (known->second) return Cover{&each, file};
    }
  }
  return std::nullopt;
}

bool Lookup::may_match(const FileId& id) {
  const std::optional<Cover> cover = cover_of(id);
  return !cover || cover->probe->rows.contains(cover->file);
}

/// A run that it did not load may have it.
bool Lookup::knows(const FileId& id) const {
  return std::ranges::any_of(probes_, [&](const Probe& each) {
    return !each.contents || !each.contents->find(id).empty();
  });
}

std::vector<const FileId*> Lookup::hits() const {
  std::vector<const FileId*> ids;
  for (const Probe& each : probes_) {
    if (!each.is_usable()) continue;
    for (const auto& [file, rows] : each.rows) ids.push_back(&each.contents->files[file].id);
  }
  return ids;
}

std::string Lookup::coverage() const {
  std::set<std::string> facts;
  for (const Probe& each : probes_) {
    if (!each.is_usable()) continue;
    for (const std::size_t test : chosen_) {
      std::string fact = fmt::format("{} {}", each.run->entry.id, tests_[test].key->seed());
      for (const KeyType& stored : each.run->entry.types)
        fact += std::ranges::count(each.findings[test].types, stored.type) != 0 ? '+' : '-';
      facts.insert(std::move(fact));
    }
  }
  return fmt::format("{}", fmt::join(facts, ","));
}

std::vector<ReadyGroup> Lookup::ready_groups(const Hit& hit) const {
  Probe& probe = *hit.cover.probe;
  const IndexedFile& file = probe.contents->files[hit.cover.file];
  const RowSelection& rows = probe.rows.at(hit.cover.file);
  std::vector<PageMap> maps;
  for (const std::size_t leaf : hit.leaves) {
    maps.emplace_back(probe.bytes.map(*probe.contents, leaf, hit.cover.file), leaf, file.id.bytes);
  }
  std::vector<ReadyGroup> groups;
  RowRange extent;
  for (std::size_t group = 0; group < file.group_rows.size(); ++group) {
    extent = {extent.end, extent.end + file.group_rows[group]};
    if (extent.size() == 0 || !rows.overlaps(extent)) continue;
    std::vector<ChunkPlan> chunks;
    for (PageMap& map : maps) chunks.push_back(map.chunk(group, extent.size()));
    groups.push_back({group, extent, rows.slice(extent).shifted(-extent.begin),
                      [chunks = std::move(chunks)](std::size_t leaf) {
                        return *std::ranges::lower_bound(chunks, leaf, {}, &ChunkPlan::leaf);
                      }});
  }
  return groups;
}

void Lookup::finish(std::vector<LiveTask> tasks, const Call& call, Callback<FoundTasks> done) {
  call_ = call;
  const auto found = std::make_shared<FoundTasks>(FoundTasks{.call = call});
  const auto hits = std::make_shared<std::vector<Hit>>();
  std::size_t strangers = 0;
  std::int64_t rows = 0;
  for (LiveTask& live : tasks) {
    if (!may_match(live.id)) continue;
    FileTask& task = found->tasks.emplace_back(std::move(live.task));
    const std::optional<Cover> cover = cover_of(live.id);
    if (!cover) {
      strangers += knows(live.id) ? 0 : 1;
      continue;
    }
    task.rows = cover->probe->rows.at(cover->file);
    task.is_indexed = true;
    rows += task.rows->count();
    Hit& hit = hits->emplace_back(*cover, found->tasks.size() - 1);
    // Without its pages, it is opened as ever. That also reports a column that cannot be read.
    if (!query_.leaves) continue;
    failure_of([&] {
      const Contents& contents = *cover->probe->contents;
      const IndexedFile& file = contents.files[cover->file];
      File opened = live.open(outlined_file(contents.outline(file.kind), file.group_rows,
                                            file.id.bytes, file.id.version));
      hit.leaves = query_.leaves(opened, task);
      hit.file = std::move(opened);
    });
  }
  found->explanation = explanation(rows, hits->size(), found->tasks.size() - hits->size());

  const auto on_hits = [hits](const std::function<void(const Hit&)>& step) {
    return [hits, step](const Probe& probe) {
      for (const Hit& hit : *hits) {
        if (hit.cover.probe == &probe && hit.file) step(hit);
      }
    };
  };
  const auto ask = on_hits([this, hits](const Hit& hit) {
    // A handle's first lookup had to ask before it knew the run's columns.
    if (&hit == &hits->front() && !index_->options().one_shot)
      hit.cover.probe->bytes.offer_maps(hit.cover.probe->contents.get(), hit.leaves);
    for (const std::size_t leaf : hit.leaves)
      hit.cover.probe->bytes.need_map(*hit.cover.probe->contents, leaf, hit.cover.file);
  });
  const auto use = on_hits([this, found](const Hit& hit) {
    found->tasks[hit.task].ready_groups = ready_groups(hit);
    found->tasks[hit.task].file = LazyFile(*hit.file);
  });
  round(ask, use,
        then_here(failing(done), [this, self = shared_from_this(), found, strangers, done] {
          for (const Probe& each : probes_) {
            if (each.error) index_->warn(*each.run, *each.error);
          }
          if (strangers != 0) {
            index_->warn(fmt::format("does not cover {} that a lookup had to search",
                                     counted(strangers, "file")),
                         true);
          }
          found->call = this->call();
          index_->tell(call_, [found, done] { done(std::move(*found)); });
        }));
}

std::string Lookup::explanation(std::int64_t rows, std::size_t hits, std::size_t others) const {
  std::set<std::string> names;
  for (const std::size_t test : chosen_) names.insert(quote(tests_[test].key->name));
  const bool scans = std::ranges::any_of(probes_, &Probe::is_dearer_than_a_scan);
  return fmt::format("the key index on {} ({}) left {} in {}; {} searched without it{}",
                     fmt::join(names, ", "), counted(probes_.size(), "run"),
                     counted(static_cast<std::uint64_t>(rows), "row"), counted(hits, "file"),
                     counted(others, "file"),
                     scans ? ", since so many rows match that a scan is cheaper" : "");
}

}  // namespace marquet::key_index
