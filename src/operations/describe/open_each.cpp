#include "base/async/join.hpp"
#include "dataset/search.hpp"
#include "dataset/stray_file.hpp"
#include "marquet/describe.hpp"
#include "operations/describe/data_summary.hpp"
#include "operations/inputs.hpp"
#include "remote/stores.hpp"

#include <algorithm>

namespace marquet {
namespace {

using Outcomes = std::vector<std::optional<Result<File>>>;

void open_found(const std::vector<FoundFile>& files, const std::string& searched,
                const OpenOptions& options, Callback<Outcomes> done) {
  const auto join = std::make_shared<JoinOf<Outcomes::value_type>>(files.size(), std::move(done));
  const auto paths = std::make_shared<std::vector<std::string>>();
  for (const FoundFile& found : files) paths->push_back(found.path);
  for (std::size_t index = 0; index < files.size(); ++index) {
    const auto arrive = [join, index, paths, searched](Result<File> file) {
      if (!file.ok() && file.error().kind() == ErrorKind::corrupt) {
        const std::vector<std::string_view> all(paths->begin(), paths->end());
        file = with_pattern_to_use(file.error(), searched, all[index], all);
      }
      join->arrive(index, Outcomes::value_type(std::move(file)));
    };
    if (const FoundFile& found = files[index]; found.file) {
      arrive(*found.file);
    } else {
      File::open_async(found.source, options, found.call.next_round(), arrive);
    }
  }
}

}  // namespace

std::vector<Result<File>> open_each(const Location& location, const OpenOptions& options) try {
  // So that `index_bytes` is a budget for them all.
  OpenOptions shared = options;
  if (!shared.cache && !shared.artifacts) {
    shared.artifacts = std::make_shared<Cache>(CacheOptions{.memory_bytes = shared.index_bytes});
  }
  Outcomes outcomes = wait_for<Outcomes>(
      [location, shared](const Call& call, const Callback<Outcomes>& done) {
        search(location, shared, call,
               then<SearchResult>(call, failing(done),
                                  [location, shared, done](const SearchResult& found) {
                                    open_found(found.files, location.path, shared, done);
                                  }));
      },
      {.runtime = options.runtime, .timeout = options.timeout});
  std::vector<Result<File>> files;
  for (std::optional<Result<File>>& outcome : outcomes) files.push_back(std::move(*outcome));
  return files;
} catch (const Error& error) {
  if (error.kind() != ErrorKind::timeout || location.source) throw;
  throw error.within(shown_name(location.path));
}

void describe_each(const Input& input, const InputOptions& reading, const DescribeOptions& options,
                   const std::function<void(Result<std::string>)>& show) {
  if (!calls_for_conversion(input, reading.text)) {
    auto files = attempt([&] { return open_each(std::get<Location>(input), reading.open); });
    const auto is_text = [](const auto& result) {
      return !result.ok() && may_be_text(result.error());
    };
    if (!is_text(files) && !std::ranges::all_of(files.value(), is_text)) {
      for (Result<File>& file : files.value())
        show(attempt([&] { return describe(file.value(), options); }));
      return;
    }
  }
  const Spooled spooled = spool_inputs({input}, reading);
  show(spooled.is_copy ? summarize_copy(spooled.file, spooled.parts, options.json)
                       : describe(spooled.file, options));
}

}  // namespace marquet
