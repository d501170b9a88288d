#include "operations/input_parts.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/bits.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "dataset/opening.hpp"
#include "dataset/search.hpp"
#include "dataset/stray_file.hpp"
#include "marquet/loop.hpp"
#include "operations/spool.hpp"
#include "remote/stores.hpp"
#include "storage/local.hpp"
#include "storage/posix.hpp"

namespace marquet {
namespace {

/// Whether it is the path of a pipe or a device, such as a shell's `<(command)` makes.
bool is_pipe(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 &&
         (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode));
}

/// Null if it is no pipe.
std::shared_ptr<InputStream> open_pipe(const std::string& path) {
  if (!is_pipe(path)) return nullptr;
  struct Pipe {
    Descriptor descriptor;
    std::shared_ptr<InputStream> stream;
  };
  const auto pipe = std::make_shared<Pipe>();
  pipe->descriptor = Descriptor(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!pipe->descriptor) fail_errno(printable(path));
  pipe->stream = descriptor_stream(pipe->descriptor.get(), printable(path));
  return {pipe, pipe->stream.get()};
}

Tail read_tail(const std::shared_ptr<Source>& source, const OpenOptions& options) {
  return wait_for<Tail>(
      [source](const Call& call, Callback<Tail> done) {
        constexpr std::uint64_t small_file_bytes = 16 << 10;
        source->read_tail(small_file_bytes, call, std::move(done));
      },
      {.runtime = options.runtime, .timeout = options.timeout});
}

/// Whether a location that could not be read as one file may be a folder or a pattern.
bool may_mean_many_files(const Error& error) {
  return error.kind() == ErrorKind::not_found || error.kind() == ErrorKind::permission_denied;
}

bool ends_like_parquet(const Tail& tail) {
  const std::string_view end = tail.bytes.text();
  if (end.size() < 8 || (!end.ends_with("PAR1") && !end.ends_with("PARE"))) return false;
  return load<std::uint32_t>(&end[end.size() - 8]) < tail.object_bytes;
}

/// The writer has a memory cap of its own, and reading far ahead of it gains nothing.
ReadOptions whole_read() { return {.batch_rows = 1 << 16, .read_ahead_bytes = 32 << 20}; }

/// A README would be parsed as CSV, and add its words as columns.
void refuse_notes(const std::vector<FoundFile>& files, const std::string& searched) {
  const auto note = std::ranges::find_if(files, is_note_for_people, &FoundFile::path);
  const auto data = std::ranges::find_if_not(files, is_note_for_people, &FoundFile::path);
  if (note == files.end() || data == files.end()) return;
  const std::optional<std::string> pattern = pattern_for_files_like(data->path, searched);
  fail(ErrorKind::invalid_argument, "{}: it is not data ({})", note->source->name(),
       pattern ? fmt::format("to leave it out, give '{}'", *pattern)
               : "give a pattern that leaves it out");
}

class PartFinder {
 public:
  PartFinder(const OpenOptions& options, const Schema& partition_types)
      : options_(options), partition_types_(partition_types) {}

  void add_location(const Location& location);
  void add_stream(const std::shared_ptr<InputStream>& stream);

  std::vector<InputPart> parts;

 private:
  void add_source(const std::shared_ptr<Source>& source, const Tail& tail);
  void add_parquet_files(const Location& location);
  void add_parquet(const File& file);
  void add_parquet(Scan scan, const std::vector<File>& files);

  const OpenOptions& options_;
  const Schema& partition_types_;
};

void PartFinder::add_location(const Location& location) {
  if (location.source) return add_source(location.source, read_tail(location.source, options_));
  if (const auto pipe = open_pipe(location.path)) return add_stream(pipe);
  if (to_lower(location.path).ends_with(".parquet")) return add_parquet_files(location);

  if (!location.path.ends_with('/') && local_entry(location.path) != LocalEntry::folder) {
    // A search would open an object of this very name as Parquet.
    const auto source = store_for(location.path, location.storage)->open(location.path, {});
    Result<Tail> tail = attempt([&] { return read_tail(source, options_); });
    if (tail.ok()) return add_source(source, tail.value());
    if (!may_mean_many_files(tail.error())) throw Error(tail.error());
  }
  const SearchResult found = wait_for<SearchResult>(
      [location, open = options_](const Call& call, Callback<SearchResult> done) {
        search(location, open, call, std::move(done), {.with_table = true});
      },
      {.runtime = options_.runtime, .timeout = options_.timeout});
  if (found.table) return add_parquet_files(location);
  refuse_notes(found.files, location.path);
  for (const FoundFile& file : found.files) {
    const Tail tail = read_tail(file.source, options_);
    if (&file == &found.files.front() && ends_like_parquet(tail))
      return add_parquet_files(location);
    add_source(file.source, tail);
  }
}

void PartFinder::add_source(const std::shared_ptr<Source>& source, const Tail& tail) {
  if (ends_like_parquet(tail)) return add_parquet(File::open(source, options_));
  // Of many files, only the small ones are worth keeping.
  Tail kept{{}, tail.object_bytes, tail.version};
  if (tail.bytes.size() == tail.object_bytes) kept.bytes = tail.bytes;
  const auto open = [source, kept, runtime = options_.runtime] {
    return text::stream_bytes(source, kept, runtime);
  };
  parts.push_back({source->name(), {}, {source->name(), open, true}, tail.object_bytes});
}

void PartFinder::add_stream(const std::shared_ptr<InputStream>& stream) {
  const auto bytes = std::make_shared<std::unique_ptr<text::Lookahead>>(
      std::make_unique<text::Lookahead>(text::stream_bytes(stream)));
  if ((*bytes)->peek(5).text().starts_with("PAR1\x15")) {
    const auto spool = std::make_shared<Spool>();
    for (Buffer block; !(block = (*bytes)->next()).empty();) spool->append(block);
    return add_parquet(File::open(spool->source(stream->name()), options_));
  }
  parts.push_back({stream->name(), {}, {stream->name(), [bytes] { return std::move(*bytes); }}});
}

void PartFinder::add_parquet_files(const Location& location) {
  const auto opened_files = [&](bool apart) {
    return wait_for<OpenedFiles>(
        [&](const Call& call, Callback<OpenedFiles> done) {
          open_locations({location},
                         {.open = options_,
                          .always_dataset = apart,
                          .apart = apart,
                          .partition_types = partition_types_},
                         call, std::move(done));
        },
        {.runtime = options_.runtime, .timeout = options_.timeout});
  };
  bool is_table = false;
  try {
    const OpenedFiles all = opened_files(false);
    is_table = all.table != nullptr;
    if (is_table) {
      const Scan scan = all.dataset->read(whole_read());
      // Its files' bytes are not its rows, so none may be copied as it is stored.
      return parts.push_back({shown_name(location.path), scan, {}, std::nullopt, scan.count()});
    }
    if (!all.dataset) return add_parquet(all.files.front());
    return add_parquet(all.dataset->read(whole_read()), all.files);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::invalid_argument) throw;
    if (is_table) throw;
  }
  // The files disagree on a type. One by one they read more slowly, but the options may settle it.
  const OpenedFiles each = opened_files(true);
  for (std::size_t index = 0; index < each.files.size(); ++index) {
    add_parquet(each.apart[index].read(whole_read()), {each.files[index]});
  }
}

void PartFinder::add_parquet(const File& file) { add_parquet(file.read(whole_read()), {file}); }

void PartFinder::add_parquet(Scan scan, const std::vector<File>& files) {
  InputPart part{files.front().name(), std::move(scan), {}, 0};
  part.files = files;
  for (const File& each : files) {
    *part.bytes += each.metadata().file_bytes();
    part.rows += each.metadata().num_rows();
  }
  parts.push_back(std::move(part));
}

}  // namespace

std::vector<InputPart> open_parts(const std::vector<Input>& inputs, const OpenOptions& options,
                                  const Schema& partition_types) {
  PartFinder finder(options, partition_types);
  for (const Input& input : inputs) {
    if (const auto* location = std::get_if<Location>(&input)) {
      finder.add_location(*location);
    } else {
      finder.add_stream(std::get<std::shared_ptr<InputStream>>(input));
    }
  }
  return std::move(finder.parts);
}

bool calls_for_conversion(const Input& input, const TextOptions& options) {
  const auto* location = std::get_if<Location>(&input);
  if (location == nullptr || options.format || !options.schema.fields.empty()) return true;
  const std::string name = to_lower(location->path);
  const auto ends_name = [&](const char* ending) { return name.ends_with(ending); };
  return is_pipe(location->path) ||
         std::ranges::any_of(std::array{".csv", ".tsv", ".json", ".jsonl", ".ndjson"}, ends_name);
}

}  // namespace marquet
