#include "key_index/write/page_walk.hpp"

#include <algorithm>

#include "format/chunk_reader.hpp"
#include "format/page_header.hpp"
#include "key_index/page_maps.hpp"
#include "read/fetch/fetch.hpp"
#include "read/fetch/requests.hpp"

namespace marquet::key_index {
namespace {

/// A chunk this small is as quickly fetched whole.
constexpr std::uint64_t least_walked_bytes = 16 << 10;

constexpr std::uint64_t first_header_bytes = 512;
constexpr std::uint64_t most_header_bytes = std::uint64_t{1} << 20;

/// Pages that are cheaper to read than to step over are read in growing strides.
constexpr std::uint64_t most_stride_bytes = 256 << 10;
constexpr std::uint64_t most_bytes_a_round = std::uint64_t{1} << 20;

/// One chunk, from header to header.
class Walk {
 public:
  Walk(std::size_t leaf, ChunkMetadata chunk, std::int64_t rows)
      : leaf_(leaf), chunk_(std::move(chunk)), rows_(rows), next_(chunk_.range.offset) {}

  /// Empty once it has ended.
  ByteRange wanted() const { return {next_, std::min(ahead_, chunk_.range.end() - next_)}; }

  void supply(ByteSpan bytes, const CostModel& cost) {
    const std::uint64_t start = next_;
    while (next_ - start < bytes.size() && wanted().length != 0) {
      Result<ParsedPageHeader> parsed =
          attempt([&] { return parse_page_header(bytes.subspan(next_ - start)); });
      if (!parsed.ok()) break;
      step_over(parsed.value(), cost);
    }
    if (next_ != start) return;
    // The header is longer than it seemed, or is none.
    const bool may_be_longer =
        start + bytes.size() < chunk_.range.end() && ahead_ < most_header_bytes;
    ahead_ = may_be_longer ? ahead_ * 8 : 0;
  }

  ChunkPlan result() const {
    if (rows_seen_ != rows_) return {leaf_, chunk_, nullptr};
    ChunkPlan plan(leaf_, chunk_, index_);
    plan.dictionary_pages = dictionary_pages_;
    return plan;
  }

 private:
  void step_over(const ParsedPageHeader& parsed, const CostModel& cost) {
    const PageHeader& header = parsed.header;
    const ByteRange range{next_, parsed.size + header.compressed_bytes};
    const bool is_dictionary = header.type == PageType::dictionary && next_ == chunk_.range.offset;
    if (!chunk_.range.contains(range) || (!is_dictionary && !is_data_page(header.type))) {
      ahead_ = 0;
      return;
    }
    next_ = range.end();
    ahead_ = range.length < bytes_worth_a_request(cost)
                 ? std::min(2 * (ahead_ + range.length), most_stride_bytes)
                 : std::max<std::uint64_t>(first_header_bytes, 2 * parsed.size);
    if (is_dictionary) return;
    index_->pages.push_back({range, rows_seen_, header.value_count});
    if (uses_dictionary(header.encoding)) dictionary_pages_ = index_->pages.size();
    rows_seen_ += header.value_count;
    if (rows_seen_ >= rows_) ahead_ = 0;
  }

  std::size_t leaf_;
  ChunkMetadata chunk_;
  std::int64_t rows_;
  std::uint64_t next_;
  std::uint64_t ahead_ = first_header_bytes;
  std::int64_t rows_seen_ = 0;
  std::size_t dictionary_pages_ = 0;
  std::shared_ptr<OffsetIndexArtifact> index_ = std::make_shared<OffsetIndexArtifact>();
};

class PageMapper : public std::enable_shared_from_this<PageMapper> {
 public:
  PageMapper(File file, Call call, Callback<std::vector<std::string>> done)
      : file_(std::move(file)), call_(std::move(call)), done_(std::move(done)) {}

  void start() {
    std::vector<ByteRange> indexes;
    for_each_chunk([&](std::size_t /*number*/, std::size_t /*leaf*/, const ChunkMetadata& chunk,
                       std::int64_t /*rows*/) {
      if (has_useful_index(chunk)) indexes.push_back(*chunk.offset_index);
    });
    fetch(indexes, [this, indexes](const std::vector<Buffer>& bytes) {
      IndexStore store(file_.handle());
      for (std::size_t at = 0; at < indexes.size(); ++at) store.supply({indexes[at]}, bytes[at]);
      plan_chunks(store);
      walk_on();
    });
  }

 private:
  using Visit = std::function<void(std::size_t, std::size_t, const ChunkMetadata&, std::int64_t)>;

  static bool has_useful_index(const ChunkMetadata& chunk) {
    return chunk.offset_index && !has_one_data_page(chunk);
  }

  /// Those that have rows, numbered through the file.
  void for_each_chunk(const Visit& visit) const {
    const Metadata& metadata = file_.metadata();
    const std::size_t leaves = metadata.columns().size();
    for (const RowGroupMetadata& group : metadata.row_groups()) {
      for (std::size_t leaf = 0; leaf < leaves && group.num_rows != 0; ++leaf) {
        visit(group.ordinal * leaves + leaf, leaf, usable_chunk(metadata, group.ordinal, leaf),
              group.num_rows);
      }
    }
  }

  void fetch(std::vector<ByteRange> ranges, std::function<void(const std::vector<Buffer>&)> use) {
    call_ = call_.next_round();
    fetch_all(file_.object(), std::move(ranges), call_,
              then<std::vector<Buffer>>(call_, failing(done_),
                                        [self = shared_from_this(),
                                         use = std::move(use)](const auto& bytes) { use(bytes); }));
  }

  void plan_chunks(IndexStore& store) {
    const Metadata& metadata = file_.metadata();
    parts_.resize(metadata.row_groups().size() * metadata.columns().size());
    for_each_chunk(
        [&](std::size_t number, std::size_t leaf, const ChunkMetadata& chunk, std::int64_t rows) {
          const ChunkPlan plan(leaf, chunk,
                               has_useful_index(chunk) ? store.offset_index(chunk, rows) : nullptr);
          const bool is_flat = metadata.columns()[leaf].max_repetition_level == 0;
          if (plan.index || !is_flat || has_one_data_page(chunk) ||
              chunk.range.length < least_walked_bytes) {
            return append_chunk_map(parts_[number], &plan, rows);
          }
          walks_.emplace_back(number, Walk(leaf, chunk, rows));
        });
  }

  void walk_on() {
    std::erase_if(walks_, [&](const std::pair<std::size_t, Walk>& walk) {
      if (walk.second.wanted().length != 0) return false;
      const ChunkPlan plan = walk.second.result();
      append_chunk_map(
          parts_[walk.first], &plan,
          file_.metadata().row_groups()[walk.first / file_.metadata().columns().size()].num_rows);
      return true;
    });
    if (walks_.empty()) return finish();
    std::vector<ByteRange> ranges;
    for (std::uint64_t bytes = 0; ranges.size() < walks_.size() && bytes < most_bytes_a_round;) {
      bytes += ranges.emplace_back(walks_[ranges.size()].second.wanted()).length;
    }
    fetch(std::move(ranges), [this](const std::vector<Buffer>& bytes) {
      const CostModel cost = file_.object()->source->cost();
      for (std::size_t at = 0; at < bytes.size(); ++at)
        walks_[at].second.supply(bytes[at].span(), cost);
      walk_on();
    });
  }

  void finish() {
    std::vector<std::string> maps(file_.metadata().columns().size());
    for (std::size_t number = 0; number < parts_.size(); ++number) {
      if (parts_[number].empty()) append_chunk_map(parts_[number], nullptr, 0);
      maps[number % maps.size()] += parts_[number];
    }
    done_(std::move(maps));
  }

  const File file_;
  Call call_;
  const Callback<std::vector<std::string>> done_;
  std::vector<std::string> parts_;  // Of each chunk.
  std::vector<std::pair<std::size_t, Walk>> walks_;
};

}  // namespace

void map_pages(const File& file, const Call& call, Callback<std::vector<std::string>> done) {
  then_here(failing(done), [&] { std::make_shared<PageMapper>(file, call, done)->start(); })({});
}

}  // namespace marquet::key_index
