#include "delta/snapshot.hpp"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "iceberg/metadata/locations.hpp"
#include "remote/stores.hpp"
#include "scan/inner_scan.hpp"

namespace marquet::delta {

namespace {

/// A relative path has no colon in its first name, unless that is a partition's.
bool is_absolute(std::string_view path) {
  const std::string_view first = split_once(path, '/').first;
  return first.empty() || (first.ends_with(':') && first.find('=') == first.npos);
}

std::string location_in(const std::string& folder, const std::string& path) {
  return is_absolute(path) ? path : folder + path;
}

std::optional<std::int64_t> wanted_version(const std::string& text) {
  if (text.empty()) return std::nullopt;
  const std::optional<std::uint64_t> number = parse_unsigned(text);
  if (!number || *number > INT64_MAX)
    fail(ErrorKind::invalid_argument, "a version of a Delta Lake table is a number, and {} is none",
         quote(text));
  return static_cast<std::int64_t>(*number);
}

class Replay : public std::enable_shared_from_this<Replay> {
 public:
  Replay(SnapshotRequest request, Callback<SharedSnapshot> done)
      : request_(std::move(request)),
        segment_(segment_of(request_.log, wanted_version(request_.options.table_version))),
        done_(std::move(done)) {}

  void start(const Call& call) {
    const ObjectVersion last =
        segment_.commits.empty() ? segment_.checkpoint.back() : segment_.commits.back();
    if (go_on_from_earlier() && segment_.commits.empty()) return done_(request_.earlier);
    for (const auto* objects : {&segment_.checkpoint, &segment_.commits}) {
      for (const ObjectVersion& object : *objects) parts_.push_back({object.location, object.size});
    }
    const auto self = shared_from_this();
    read_parts(0, call, [self, call, last] {
      const std::size_t listed = self->parts_.size();
      const std::string folder = self->request_.root + std::string(log_folder) + "_sidecars/";
      for (std::size_t at = 0; at < self->segment_.checkpoint.size(); ++at) {
        for (const std::string& path : self->parts_[at].actions.sidecars)
          self->parts_.push_back({location_in(folder, path)});
      }
      self->read_parts(listed, after_every_round(call),
                       [self, listed, last] { self->done_(self->finish(listed, last)); });
    });
  }

 private:
  struct Part {
    std::string location;
    std::optional<std::uint64_t> bytes;
    Actions actions;
  };

  /// Leaves in the segment only the commits since the earlier snapshot, if the log has them all.
  bool go_on_from_earlier() {
    const SharedSnapshot& earlier = request_.earlier;
    if (!earlier || earlier->version > segment_.version) return false;
    std::vector<ObjectVersion> since;
    bool is_same_table = false;
    for (const ObjectVersion& object : request_.log) {
      const ObjectVersion& last = earlier->last;
      is_same_table |= object.location == last.location && object.version == last.version &&
                       !last.version.empty();
      const std::int64_t next = earlier->version + 1 + std::ssize(since);
      if (next <= segment_.version && object.location.ends_with(fmt::format("/{:020}.json", next)))
        since.push_back(object);
    }
    // Past a round of commits, a checkpoint may well be quicker.
    if (!is_same_table || earlier->version + std::ssize(since) != segment_.version ||
        since.size() > std::max(requests_at_once, segment_.commits.size()))
      return false;
    segment_ = {{}, std::move(since), segment_.version};
    protocol_ = earlier->protocol;
    definition_ = earlier->definition;
    for (const auto& file : earlier->files) files_.emplace(file->path, file);
    return true;
  }

  void read_parts(std::size_t first, const Call& call, std::function<void()> next) {
    const auto read = [self = shared_from_this(), first, call](std::size_t at, const Done& ended) {
      self->read_part(self->parts_[first + at], call, ended);
    };
    for_each(call, parts_.size() - first, requests_at_once, read,
             then(call, failing(done_), std::move(next)));
  }

  void read_part(Part& part, const Call& call, const Done& ended) const {
    const std::shared_ptr<Source> source = request_.store->open(part.location, part.bytes);
    const Done named = [source, ended](std::optional<Error> error) {
      const bool has_name = error && std::string_view(error->what()).starts_with(source->name());
      ended(error && !has_name ? error->within(source->name()) : error);
    };
    if (part.location.ends_with(".json")) {
      return read_object(source, call,
                         then<Buffer>(call, named, [&part, ended](const Buffer& text) {
                           part.actions.add_lines(text.text());
                           ended({});
                         }));
    }
    // Most come whole with their footers.
    const OpenOptions options{.tail_bytes = 4 << 20,
                              .int96_unit = TimeUnit::micro,
                              .limits = request_.options.limits,
                              .runtime = call.runtime()};
    File::open_async(
        source, options, call, then<File>(call, named, [&part, call, named](const File& file) {
          const Scan scan =
              file.read({.columns = action_columns(file.schema()), .read_ahead_bytes = 32 << 20});
          scan_within(
              scan, call.next_round(),
              [&part, scan](const Batch& batch) { part.actions.add_rows(batch, scan.schema()); },
              named);
        }));
  }

  /// Writers spell one file in several ways.
  void normalize(std::string& path) const {
    if (!is_absolute(path)) return;
    path = iceberg::plain_location(path);
    const std::string canonical = iceberg::canonical_location(path);
    if (iceberg::lies_in(canonical, canonical_root_))
      path = canonical.substr(canonical_root_.size() + 1);
  }

  /// A commit that gives a file another vector both removes and adds its path.
  void apply(Actions actions) {
    if (actions.protocol) protocol_ = std::move(actions.protocol);
    if (actions.definition) definition_ = std::move(actions.definition);
    for (FileAction& gone : actions.removed) {
      normalize(gone.path);
      const auto live = files_.find(gone.path);
      if (live != files_.end() && live->second->has_vector_of(gone)) files_.erase(live);
    }
    for (FileAction& added : actions.added) {
      normalize(added.path);
      const auto file = std::make_shared<const FileAction>(std::move(added));
      files_.erase(file->path);
      files_.emplace(file->path, file);
    }
  }

  SharedSnapshot finish(std::size_t first_sidecar, const ObjectVersion& last) {
    for (std::size_t at = first_sidecar; at < parts_.size(); ++at)
      apply(std::move(parts_[at].actions));
    for (std::size_t at = 0; at < first_sidecar; ++at) apply(std::move(parts_[at].actions));
    if (!protocol_ || !definition_)
      fail(ErrorKind::corrupt, "its log has no {}, which a Delta Lake table needs",
           protocol_ ? "metaData" : "protocol");
    Snapshot snapshot{request_.root, segment_.version, last,
                      *protocol_,    *definition_,     TableSchema(*protocol_, *definition_)};
    for (const auto& [path, file] : files_) snapshot.files.push_back(file);
    std::ranges::sort(snapshot.files, {},
                      [](const auto& file) { return std::tie(file->modified, file->path); });
    return std::make_shared<const Snapshot>(std::move(snapshot));
  }

  const SnapshotRequest request_;
  const std::string canonical_root_ =
      iceberg::without_final_slash(iceberg::canonical_location(request_.root));
  Segment segment_;
  const Callback<SharedSnapshot> done_;
  std::deque<Part> parts_;  // The checkpoint's, the commits, and then the sidecars.
  std::optional<Protocol> protocol_;
  std::optional<Definition> definition_;
  std::unordered_map<std::string_view, std::shared_ptr<const FileAction>> files_;
};

}  // namespace

std::string Snapshot::location_of(const std::string& path) const { return location_in(root, path); }

void read_snapshot(SnapshotRequest request, const Call& call,
                   const Callback<SharedSnapshot>& done) {
  const Callback<SharedSnapshot> named = [root = shown_name(request.root),
                                          done](Result<SharedSnapshot> snapshot) {
    if (snapshot.ok() ||
        std::string_view(snapshot.error().what()).find(log_folder) != std::string_view::npos)
      return done(std::move(snapshot));
    done(snapshot.error().within(root));
  };
  then_here(failing(named), [&] {
    // Vectors are read later, when the working folder may be another.
    request.root = iceberg::absolute_location(request.root);
    std::make_shared<Replay>(std::move(request), named)->start(call);
  })({});
}

}  // namespace marquet::delta
