#include "delta/tasks.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "delta/statistics.hpp"
#include "remote/http/url.hpp"
#include "table/deletion_vector.hpp"

namespace marquet::delta {

namespace {

/// Z85, in which five characters stand for four bytes.
std::string from_base85(std::string_view text) {
  constexpr std::string_view digits =
      "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
  if (text.size() % 5 != 0 || text.find_first_not_of(digits) != text.npos)
    fail(ErrorKind::corrupt, "its deletion vector is not in base 85");
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(5)) {
    std::size_t word = 0;
    for (const char digit : text.substr(0, 5)) word = word * digits.size() + digits.find(digit);
    for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(word >> shift);
  }
  return bytes;
}

std::string path_of(const VectorDescriptor& vector) {
  if (vector.storage == "p") return percent_decode(vector.text);
  if (vector.storage != "u")
    fail(ErrorKind::unsupported, "deletion vectors that are stored as {} are not supported",
         quote(vector.storage));
  constexpr std::size_t uuid_digits = 20;
  if (vector.text.size() < uuid_digits)
    fail(ErrorKind::corrupt, "its deletion vector names no file");
  const std::string folder = vector.text.substr(0, vector.text.size() - uuid_digits);
  const Bytes uuid{from_base85(std::string_view(vector.text).substr(folder.size()))};
  return fmt::format("{}{}deletion_vector_{}.bin", folder, folder.empty() ? "" : "/",
                     to_string(uuid, {TypeId::uuid}));
}

LoadDeletes inline_loader(const std::shared_ptr<const FileAction>& file) {
  return [file](const Call& /*call*/, const Callback<DeletedRows>& done) {
    Result<DeletedRows> rows = attempt([&] {
      const std::string bytes = from_base85(file->vector->text);
      return std::make_shared<const std::vector<std::int64_t>>(
          parse_deletion_vector(as_bytes(bytes), file->vector->rows));
    });
    rows.ok() ? done(std::move(rows)) : done(rows.error().within("file " + quote(file->path)));
  };
}

class PrunedTasks final : public TaskFinder {
 public:
  PrunedTasks(std::shared_ptr<TaskFinder> finder, SharedSnapshot snapshot)
      : finder_(std::move(finder)), snapshot_(std::move(snapshot)) {}

  void find(const TaskQuery& query, const Call& call, Callback<FoundTasks> done) override {
    finder_->find(
        query, call,
        then<FoundTasks>(
            call, failing(done), [snapshot = snapshot_, query, call, done](FoundTasks found) {
              std::vector<FieldPath> columns = query.bounded;
              add_tested_columns(query.filter, columns);
              std::ranges::sort(columns);
              columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
              JsonParser parser;
              for (FileTask& task : found.tasks) {
                const auto number = static_cast<std::size_t>(task.number);
                add_statistics(snapshot->files[number]->statistics, snapshot->schema, columns,
                               parser, task);
                if (number % 4096 == 0) call.check();
              }
              std::erase_if(found.tasks,
                            [&](const FileTask& task) { return !task.may_match(query.filter); });
              done(std::move(found));
            }));
  }

 private:
  const std::shared_ptr<TaskFinder> finder_;
  const SharedSnapshot snapshot_;
};

}  // namespace

FileTask task_of(const Snapshot& snapshot, std::size_t number, LazyFile file,
                 const std::shared_ptr<Store>& store, const std::shared_ptr<CacheStore>& vectors) {
  const std::shared_ptr<const FileAction>& added = snapshot.files[number];
  FileTask task{.file = std::move(file),
                .constants = snapshot.schema.constants_of(*added),
                .number = static_cast<std::int64_t>(number)};
  for (const auto& [path, value] : task.constants)
    task.bounds.emplace_back(path, statistics_of_constant(value));
  const std::optional<VectorDescriptor>& vector = added->vector;
  if (!vector) return task;
  try {
    task.load_deletes =
        vector->storage == "i"
            ? inline_loader(added)
            : vector_loader({snapshot.location_of(path_of(*vector)), vector->offset.value_or(0),
                             std::min<std::int64_t>(vector->bytes, INT32_MAX) + vector_frame_bytes,
                             vector->rows},
                            store, vectors);
  } catch (const Error& error) {
    throw error.within("file " + quote(added->path));
  }
  return task;
}

std::shared_ptr<TaskFinder> pruned_by_statistics(std::shared_ptr<TaskFinder> finder,
                                                 SharedSnapshot snapshot) {
  return std::make_shared<PrunedTasks>(std::move(finder), std::move(snapshot));
}

}  // namespace marquet::delta
