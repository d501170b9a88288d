#pragma once

#include <memory>
#include <vector>

#include "base/async/join.hpp"
#include "marquet/row_group_reader.hpp"

namespace marquet {

// From byte ranges to pages. `fetch` merges and splits one round's ranges by the cost model
// (requests.hpp), and checks every reply. A tier on disk (kept_bytes.hpp) lies under it. The
// default reader cuts the bytes into pages, which are decompressed only when loaded. The cache
// (cache_reader.hpp) is a reader in front of another. Each callback is called exactly once, and
// nothing here knows of rows or filters.

using Pages = std::vector<Page>;

/// `fetch`, with all the bytes given together.
void fetch_all(const std::shared_ptr<const Object>& object, std::vector<ByteRange> ranges,
               const Call& call, Callback<std::vector<Buffer>> done);

/// What keeps the ranges of `fetch_once`, which it knows by their places there.
struct RangeKeeper {
  std::shared_ptr<const void> scope;  ///< As for an `Errand`.
  std::function<std::optional<Buffer>(std::size_t)> find;
  std::function<void(std::size_t, const Buffer&)> keep;
};

/// `fetch_all` for what a cache lacked: callers that ask for one range together share its fetch.
void fetch_once(const std::shared_ptr<const Object>& object, std::vector<ByteRange> ranges,
                RangeKeeper keeper, const Call& call, Callback<std::vector<Buffer>> done);

/// The pages of each range of one request.
using PagesByRange = JoinOf<std::vector<Page>>;

/// Answers request number `index` once each of its ranges has arrived: at once, if it has none.
std::shared_ptr<PagesByRange> answer_when_whole(
    const ChunkRequest& request, std::size_t index,
    const std::shared_ptr<const RowGroupReader::ChunkCallback>& done);

}  // namespace marquet
