#include "key_index/write/update.hpp"

#include <algorithm>

#include "base/setters.hpp"
#include "marquet/option_values.hpp"
#include "read/fetch/fetch.hpp"
#include "remote/stores.hpp"
#include "table/objects.hpp"
#include "table/waiting.hpp"

namespace marquet::key_index {
namespace {

/// Each run is at least this many times all the smaller ones together.
constexpr std::uint64_t size_ratio = 4;

constexpr std::size_t most_waiting_runs = 3;
constexpr std::uint64_t most_waiting_bytes = 128 << 10;

/// Keeps a merged run's contents below their limit.
constexpr std::uint64_t most_merged_contents = largest_contents / 32;

/// How much of the runs' contents a folder's root repeats.
constexpr std::uint64_t most_copied_contents = 192 << 10;

/// A run that no root names may be one that another update has yet to publish.
constexpr auto orphan_age = std::chrono::days(3);

constexpr int most_tries = 200;

std::string_view last_name_of(std::string_view location) {
  return location.substr(location.rfind('/') + 1);
}

bool names(const std::vector<RunEntry>& runs, std::uint64_t id) {
  return std::ranges::count(runs, id, &RunEntry::id) != 0;
}

bool has_key(const std::vector<Key>& keys, const Key& key) {
  return std::ranges::count(keys, key.seed(), &Key::seed) != 0;
}

}  // namespace

Update::Update(Recipe recipe, Owner owner, IndexOptions options)
    : recipe_(std::move(recipe)), owner_(std::move(owner)), options_(std::move(options)) {
  read_root();
  recipe_.keys = root_.keys;
}

void Update::read_root() {
  root_ = {};
  root_version_.reset();
  is_sound_ = false;
  try {
    const Tail tail = wait_for<Tail>(
        [&](const Call& call, Callback<Tail> done) {
          recipe_.home.read_root(call, std::nullopt, std::move(done));
        },
        {.runtime = recipe_.open.runtime});
    root_version_ = tail.version;
    root_ = load_root(tail.bytes.span());
    is_sound_ = true;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::unsupported)
      throw error.within("the key index at " + shown_name(recipe_.home.folder));
    if (error.kind() != ErrorKind::not_found && error.kind() != ErrorKind::corrupt) throw;
  }
}

bool Update::is_anothers() const { return is_sound_ && root_.table_uuid != owner_.table_uuid; }

void Update::check_owner(bool by_source) const {
  if (!is_anothers() && !(by_source && is_sound_ && root_.source != owner_.source)) return;
  fail(ErrorKind::already_exists,
       "{}: it holds the key index of {}{} (drop that, or give another index_location)",
       shown_name(recipe_.home.folder), root_.table_uuid.empty() ? "" : "a table at ",
       quote(root_.source));
}

void Update::set_keys(const std::vector<Key>& more, bool only) {
  std::vector<Key>& keys = recipe_.keys;
  std::erase_if(keys, [&](const Key& key) { return only || has_key(more, key); });
  for (const Key& key : more) {
    if (!has_key(keys, key)) keys.push_back(key);
  }
  // The order in which they are asked for must not make files differ.
  std::ranges::sort(keys, {}, &Key::name);
}

Update::Known& Update::known(const RunEntry& run) {
  if (const auto found = known_.find(run.id); found != known_.end()) return found->second;
  MergeInput input{.run = run};
  input.read = [object = recipe_.home.open(run),
                runtime = recipe_.open.runtime](std::vector<ByteRange> ranges) {
    return wait_for<std::vector<Buffer>>(
        [&](const Call& call, Callback<std::vector<Buffer>> done) {
          fetch_all(object, std::move(ranges), call, std::move(done));
        },
        {.runtime = runtime});
  };
  blaming(run, [&] {
    // A small run takes one request for all that is asked of it.
    if (constexpr std::uint64_t small = std::uint64_t{1} << 20; run.bytes() <= small) {
      input.read =
          [whole = input.read({{0, run.bytes()}}).front()](const std::vector<ByteRange>& ranges) {
            std::vector<Buffer> parts;
            for (const ByteRange range : ranges)
              parts.push_back(whole.slice(range.offset, range.length));
            return parts;
          };
    }
    input.run.copy_of_contents = input.read({run.contents}).front();
    input.contents = std::make_shared<const Contents>(run, input.run.copy_of_contents.span(),
                                                      recipe_.open.limits, recipe_.open.int96_unit);
  });
  Known loaded{.input = std::move(input)};
  loaded.used_files.resize(loaded.input.contents->files.size());
  loaded.used_notes.resize(loaded.input.contents->notes.size());
  return known_.emplace(run.id, std::move(loaded)).first->second;
}

void Update::survey(bool check) {
  if (check) listed_ = list_objects(*recipe_.home.store, recipe_.home.folder, {.recursive = false});
  std::set<std::pair<std::string_view, std::string_view>> versions;
  for (const ObjectVersion& object : listed_)
    versions.emplace(last_name_of(object.location), object.version);

  for (const RunEntry& run : root_.runs) try {
      Known& loaded = known(run);
      if (check && !versions.contains({run.name(), run.version})) {
        verify(loaded.input, options_.memory_bytes);
        const auto listed = versions.lower_bound({run.name(), {}});
        if (listed != versions.end() && listed->first == run.name())
          loaded.input.run.version = listed->second;
      }
      const std::vector<Note>& notes = loaded.input.contents->notes;
      for (std::size_t at = 0; at < notes.size(); ++at)
        notes_.try_emplace(notes[at].name, &loaded, at);
    } catch (const BadRun& bad) {
      known_.erase(bad.run);
      broken_.insert(bad.run);
    }
}

std::optional<std::int64_t> Update::covers(const FileId& id) {
  for (const RunEntry& run : root_.runs) {
    const auto found = known_.find(run.id);
    if (found == known_.end()) continue;
    const Contents& contents = *found->second.input.contents;
    for (const std::size_t file : contents.find(id)) {
      const std::size_t kind = contents.files[file].kind;
      const auto [is_current, is_new] = found->second.current_kinds.try_emplace(kind);
      if (is_new) {
        is_current->second = std::ranges::all_of(recipe_.keys, [&](const Key& key) {
          const HashedKey* hashed = contents.kinds[kind].find(key.seed());
          return hashed != nullptr && *hashed == recipe_.columns.find(contents.outline(kind), key);
        });
      }
      if (!is_current->second) continue;
      found->second.used_files[file] = true;
      return contents.rows_of(file).size();
    }
  }
  return std::nullopt;
}

std::vector<FileToIndex> Update::lacking(std::span<const FileToIndex> files) {
  if (recipe_.keys.empty()) {
    fail(ErrorKind::invalid_argument,
         "{}: there is no key index to bring up to date (name its keys)", owner_.source);
  }
  std::vector<FileToIndex> others;
  for (const FileToIndex& file : files) {
    if (!file.id.version.empty() && !covers(file.id)) others.push_back(file);
  }
  return others;
}

const Note* Update::find_note(const std::string& name) {
  const auto found = notes_.find(name);
  if (found == notes_.end()) return nullptr;
  const auto [run, number] = found->second;
  run->used_notes[number] = true;
  return &run->input.contents->notes[number];
}

void Update::drop_the_rest(DeadEntries dead,
                           const std::function<bool(std::string_view)>& is_in_view) {
  for (auto& [id, run] : known_) {
    const Contents& contents = *run.input.contents;
    std::int64_t rows = 0;
    for (std::size_t file = 0; file < contents.files.size(); ++file) {
      const bool is_dead = !run.used_files[file] && is_in_view(contents.files[file].id.name);
      run.input.dead_files.push_back(is_dead);
      if (is_dead) rows += contents.rows_of(file).size();
    }
    run.input.dead_notes = run.used_notes;
    run.input.dead_notes.flip();

    const auto items = static_cast<std::size_t>(std::ranges::count(run.input.dead_files, true) +
                                                std::ranges::count(run.input.dead_notes, true));
    run.is_due = items != 0 && (dead == DeadEntries::erased || 4 * rows > run.input.run.rows ||
                                4 * items > contents.files.size() + contents.notes.size());
  }
}

/// The runs of the current root, as this update would leave them.
std::vector<RunEntry> Update::next_runs() {
  const auto is_still_there = [&](std::uint64_t id) {
    return written_.contains(id) || names(root_.runs, id);
  };
  if (!std::ranges::all_of(replaced_, is_still_there)) {
    merged_.clear();
    replaced_.clear();
  }
  std::vector<RunEntry> runs = root_.runs;
  runs.insert(runs.end(), built_.begin(), built_.end());
  runs.insert(runs.end(), merged_.begin(), merged_.end());
  std::erase_if(runs, [&](const RunEntry& run) {
    return replaced_.contains(run.id) || broken_.contains(run.id);
  });
  std::ranges::stable_sort(runs, std::greater(), &RunEntry::bytes);
  return runs;
}

void Update::merge_what_is_due(std::vector<RunEntry>& runs) {
  std::size_t first = runs.size();
  std::uint64_t smaller = 0;
  std::uint64_t contents = 0;
  for (std::size_t at = runs.size(); at-- > 0; smaller += runs[at].bytes()) {
    const auto found = known_.find(runs[at].id);
    contents += runs[at].contents.length;
    const bool may_wait = merges_lazily_ && runs.size() - at <= most_waiting_runs &&
                          runs[at].bytes() <= most_waiting_bytes;
    const bool is_too_small =
        runs[at].bytes() < size_ratio * smaller && contents <= most_merged_contents && !may_wait;
    if (is_too_small || (found != known_.end() && found->second.is_due)) first = at;
  }
  if (first == runs.size()) return;

  try {
    std::vector<MergeInput> inputs;
    for (const RunEntry& run : std::span(runs).subspan(first)) {
      MergeInput& input = inputs.emplace_back(known(run).input);
      if (!is_dead_note_) continue;
      input.dead_notes.clear();
      for (const Note& note : input.contents->notes)
        input.dead_notes.push_back(is_dead_note_(note));
    }
    RunWriter out = new_run(recipe_.home);
    merge(inputs, options_.memory_bytes, out);
    written_.insert(merged_.emplace_back(out.finish()).id);
    for (const MergeInput& input : inputs) replaced_.insert(input.run.id);
  } catch (const BadRun& bad) {
    // If another update has merged it meanwhile, the root has changed, and the swap will say so.
    broken_.insert(bad.run);
    has_lost_coverage_ = true;
  }
  runs = next_runs();
}

void Update::copy_contents_into(std::vector<RunEntry>& runs) {
  std::uint64_t room = owner_.table_uuid.empty() ? most_copied_contents : 0;
  for (RunEntry& run : runs) {
    if (const auto found = known_.find(run.id); found != known_.end())
      run.version = found->second.input.run.version;
    if (run.contents.length > room) {
      run.copy_of_contents = {};
      continue;
    }
    room -= run.contents.length;
    if (run.copy_of_contents.empty() && written_.contains(run.id))
      run.copy_of_contents = known(run).input.run.copy_of_contents;
  }
}

/// False if another update came first.
bool Update::swap_root(std::vector<RunEntry> runs) {
  copy_contents_into(runs);
  Root next{owner_.table_uuid, owner_.source, recipe_.keys, std::move(runs),
            landmarks_.value_or(root_.landmarks)};
  const Buffer bytes = save_root(next);
  if (bytes.size() > largest_root)
    fail(ErrorKind::limit_exceeded, "the root of the key index would pass {} bytes", largest_root);
  if (is_sound_ && bytes.text() == save_root(root_).text()) return true;

  const std::string location = recipe_.home.folder + std::string(root_name);
  Store& store = *recipe_.home.store;
  try {
    const std::unique_ptr<Sink> sink = root_version_ ? store.replace(location, *root_version_)
                                                     : store.create(location, {.overwrite = false});
    sink->write(bytes);
    sink->commit();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::conflict && error.kind() != ErrorKind::already_exists) throw;
    return false;
  }
  root_ = std::move(next);
  is_sound_ = true;
  return true;
}

void Update::publish(std::span<const FileToIndex> files, std::vector<Note> notes) {
  bool may_have_landed = false;
  try {
    build_runs(recipe_, files, std::move(notes), options_,
               [&](RunEntry run) { written_.insert(built_.emplace_back(std::move(run)).id); });
    for (int tries = 1;; ++tries) {
      std::vector<RunEntry> runs = next_runs();
      // Merging makes a try longer, and so likelier to lose again.
      if (constexpr int most_merging_tries = 4; tries <= most_merging_tries)
        merge_what_is_due(runs);
      may_have_landed = true;
      if (swap_root(std::move(runs))) break;
      if (tries == most_tries)
        throw Error(ErrorKind::conflict, "other updates of the key index keep coming first", true);
      pause_at_random(std::chrono::milliseconds(std::min(10 * tries, 500)));

      const std::vector<Key> keys_before = root_.keys;
      const bool existed = is_sound_;
      read_root();
      if (is_anothers() || (existed && !root_version_))
        fail(ErrorKind::changed, "the key index at {} was dropped meanwhile",
             shown_name(recipe_.home.folder));
      // A conflict may be the answer to a second copy of a request that landed.
      if (std::ranges::any_of(written_, [&](std::uint64_t id) { return names(root_.runs, id); }))
        break;
      may_have_landed = false;
      std::vector<Key> added = root_.keys;
      std::erase_if(added, [&](const Key& key) { return has_key(keys_before, key); });
      has_lost_coverage_ |=
          std::ranges::any_of(added, [&](const Key& key) { return !has_key(recipe_.keys, key); });
      set_keys(added);
    }
  } catch (...) {
    if (!may_have_landed) remove_runs(written_);
    throw;
  }

  std::set<std::uint64_t> unused = written_;
  unused.insert(replaced_.begin(), replaced_.end());
  unused.insert(broken_.begin(), broken_.end());
  for (const ObjectVersion& object : listed_) {
    const std::string_view name = last_name_of(object.location);
    if (is_run_name(name) && object.modified &&
        *object.modified < std::chrono::system_clock::now() - orphan_age) {
      unused.insert(std::stoull(std::string(name), nullptr, 16));
    }
  }
  std::erase_if(unused, [&](std::uint64_t id) { return names(root_.runs, id); });
  remove_runs(unused);
}

bool Update::has_left_work() const {
  return has_lost_coverage_ || std::ranges::any_of(known_, [&](const auto& run) {
           return run.second.is_due && !replaced_.contains(run.first);
         });
}

void Update::remove_runs(const std::set<std::uint64_t>& ids) const {
  for (const std::uint64_t id : ids)
    recipe_.home.store->remove(recipe_.home.folder + RunEntry{.id = id}.name());
}

IndexStatus Update::status(std::span<const FileToIndex> files) {
  IndexStatus status{.location = recipe_.home.folder, .files = files.size()};
  if (is_anothers()) root_ = {};
  survey(false);
  for (const Key& key : root_.keys) status.keys.push_back(key.name);
  for (const FileToIndex& file : files) {
    const std::optional<std::int64_t> rows = covers(file.id);
    status.rows += static_cast<std::uint64_t>(rows.value_or(0));
    status.files_unindexed += rows ? 0 : 1;
  }
  status.runs = root_.runs.size();
  if (!root_.keys.empty()) status.bytes = save_root(root_).size();
  for (const RunEntry& run : root_.runs) status.bytes += run.bytes();
  return status;
}

IndexStatus until_settled(
    const std::function<Update()>& begin,
    const std::function<std::vector<FileToIndex>(Update&)>& bring_up_to_date) {
  constexpr int most_passes = 8;
  for (int pass = 1;; ++pass) {
    Update update = begin();
    const std::vector<FileToIndex> files = bring_up_to_date(update);
    if (!update.has_left_work() || pass == most_passes) return update.status(files);
  }
}

void drop(const Home& home) {
  home.store->remove(home.folder + std::string(root_name));
  for (const ObjectVersion& object : list_objects(*home.store, home.folder, {.recursive = false})) {
    if (is_run_name(last_name_of(object.location))) home.store->remove(object.location);
  }
}

}  // namespace marquet::key_index

namespace marquet {

void IndexOptions::set(std::string_view name, std::string_view value) {
  static constexpr OptionSetter<IndexOptions> setters[] = {
      {"keys", [](auto& o, auto v) { o.keys.emplace_back(v); }},
      {"index_location", [](auto& o, auto v) { o.index_location = v; }},
      {"memory_bytes", [](auto& o, auto v) { o.memory_bytes = parse_size(v); }},
      {"task_bytes", [](auto& o, auto v) { o.task_bytes = parse_size(v); }},
  };
  OptionTable<IndexOptions>{setters}.set(*this, name, value);
}

}  // namespace marquet
