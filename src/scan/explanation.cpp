#include "scan/explanation.hpp"

#include <fmt/core.h>

#include "base/process.hpp"
#include "base/text.hpp"

namespace marquet {
namespace {

constexpr std::size_t most_requests_listed = 8;

/// What was fetched between two readings of the counters. Empty for nothing.
std::string describe_rounds(const Stats& before, const Stats& after, std::string_view purpose) {
  if (after.requests == before.requests) return {};
  const std::uint64_t first = std::min(before.rounds + 1, after.rounds);
  return fmt::format("{}: {}, {} ({})\n",
                     after.rounds == first ? fmt::format("round {}", first)
                                           : fmt::format("rounds {}-{}", first, after.rounds),
                     counted(after.requests - before.requests, "request"),
                     format_bytes(after.bytes_fetched - before.bytes_fetched), purpose);
}

std::string describe_stages(std::span<const GroupPlan> groups) {
  bool dictionaries_first = false;
  bool filter_first = false;
  for (const GroupPlan& group : groups) {
    dictionaries_first |= group.dictionaries_first;
    filter_first |= group.filter_first;
  }
  return fmt::format(
      "{}{}", dictionaries_first ? "the filter's dictionaries, then " : "",
      filter_first ? "the filter's columns, then the others" : "all columns at once");
}

}  // namespace

class Explanation::WatchedSource final : public Source {
 public:
  WatchedSource(std::shared_ptr<Source> inner, std::shared_ptr<Explanation> explanation)
      : inner_(std::move(inner)), explanation_(std::move(explanation)) {}

  std::string name() const override { return inner_->name(); }
  CostModel cost() const override { return inner_->cost(); }
  std::string identity() const override { return inner_->identity(); }

  void read_tail(std::uint64_t length, const Call& call, Callback<Tail> done) override {
    inner_->read_tail(length, call, std::move(done));
  }

  void read(std::vector<ByteRange> ranges, const std::string& version, const Call& call,
            RangeCallback done) override {
    const std::string source = name();
    {
      const auto lock = lock_against_fork();
      Round& round = explanation_->rounds_[call.round()];
      for (const ByteRange range : ranges) round.requests.emplace_back(source, range);
    }
    inner_->read(std::move(ranges), version, call, std::move(done));
  }

 private:
  std::shared_ptr<Source> inner_;
  std::shared_ptr<Explanation> explanation_;
};

std::shared_ptr<const File::Handle> Explanation::watch(const File::Handle& file) {
  auto object = std::make_shared<Object>(*file.object);
  object->source = std::make_shared<WatchedSource>(object->source, shared_from_this());
  auto watched = std::make_shared<File::Handle>(file);
  watched->object = std::move(object);
  return watched;
}

void Explanation::opened(const Stats& opening) {
  const auto lock = lock_against_fork();
  opening_ = describe_rounds({}, opening, "opening");
}

void Explanation::found(const std::string& how, const Stats& before, const Stats& after) {
  const auto lock = lock_against_fork();
  if (!how.empty()) finder_ = how + '\n';
  opening_ += describe_rounds(before, after, how.empty() ? "finding files" : "the key index");
}

void Explanation::mapped(const File::Handle& file, std::span<const GroupPlan> groups) {
  std::int64_t rows = 0;
  for (const GroupPlan& group : groups) rows += group.rows.count();
  std::string text =
      fmt::format("{}: {} left in {}; fetching their pages with no footer\n", file.name,
                  counted(rows, "row"), counted(groups.size(), "row group"));
  const auto lock = lock_against_fork();
  plans_[file.name] = std::move(text);
}

void Explanation::planned(const File::Handle& file, const Pruning& pruning,
                          std::span<const GroupPlan> groups) {
  std::string text = fmt::format("{}: {}\n", file.name, counted(pruning.row_groups, "row group"));
  const auto step = [&](std::string_view name, std::size_t ruled_out) {
    if (ruled_out != 0)
      text += fmt::format("  {} ruled out {}\n", name, counted(ruled_out, "row group"));
  };
  step("position", pruning.by_position);
  step("statistics", pruning.by_statistics);
  step("Bloom filters", pruning.by_bloom_filter);
  step("the page index", pruning.by_page_index);
  if (pruning.rows_by_page_index != 0) {
    text += fmt::format("  the page index ruled out {} of the rest\n",
                        counted(pruning.rows_by_page_index, "row"));
  }
  if (!groups.empty()) {
    text += fmt::format("  {} left in {}; fetching {}\n", counted(pruning.rows_left, "row"),
                        counted(pruning.row_groups - pruning.by_position - pruning.by_statistics -
                                    pruning.by_bloom_filter - pruning.by_page_index,
                                "row group"),
                        describe_stages(groups));
  }
  const auto lock = lock_against_fork();
  plans_[file.name] = std::move(text);
}

void Explanation::filtered(std::int64_t rows_tested, std::int64_t rows_kept) {
  const auto lock = lock_against_fork();
  rows_tested_ += rows_tested;
  rows_kept_ += rows_kept;
}

void Explanation::ordered(std::string how) {
  const auto lock = lock_against_fork();
  order_ = std::move(how) + '\n';
}

std::string Explanation::text(const Stats& stats) const {
  const auto lock = lock_against_fork();
  std::string text = finder_ + order_;
  for (const auto& [name, plan] : plans_) text += plan;
  if (rows_tested_ != 0)
    text += fmt::format("the filter kept {} of {}\n", rows_kept_, counted(rows_tested_, "row"));
  text += opening_;
  for (const auto& [number, round] : rounds_) {
    std::uint64_t bytes = 0;
    for (const auto& [source, range] : round.requests) bytes += range.length;
    text += fmt::format("round {}: {}, {}\n", number, counted(round.requests.size(), "request"),
                        format_bytes(bytes));
    if (round.requests.size() > most_requests_listed) continue;
    for (const auto& [source, range] : round.requests) {
      text += fmt::format("  {} at offset {}{}\n", format_bytes(range.length), range.offset,
                          plans_.size() > 1 ? " of " + source : "");
    }
  }
  // Listings, manifests and an index are fetched besides the files, and may be the larger part.
  const std::string whole =
      stats.bytes_fetched <= stats.file_bytes ? " of " + format_bytes(stats.file_bytes) : "";
  return text + fmt::format("{} from {}{}, in {} and {}\n", counted(stats.rows, "row"),
                            format_bytes(stats.bytes_fetched), whole,
                            counted(stats.requests, "request"), counted(stats.rounds, "round"));
}

}  // namespace marquet
