#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "key_index/read/index.hpp"

namespace marquet::key_index {

// What one lookup has of one run: from the handle's cache, or from its own requests. It rents until
// it has paid the price of buying. A small run is fetched whole at once, and a larger one in the
// background once its pieces have cost as much, if the cache has room. Page maps likewise come for
// all files of a column when they are small, or when single pieces have cost as many rounds.

/// One thread at a time, and left alone during `fetch`.
class RunBytes {
 public:
  RunBytes(const Index& index, std::shared_ptr<Run> run);

  /// Asks for a range in the next `fetch`, unless it is at hand.
  void need(ByteRange range);

  /// Asks for the maps of these leaves for all files, if that is worth it. Without `contents`, for
  /// those of every leaf.
  void offer_maps(const Contents* contents, std::span<const std::size_t> leaves);

  /// Asks for the piece that has one file's map of a leaf.
  void need_map(const Contents& contents, std::size_t leaf, std::size_t file);

  bool lacks_some() const noexcept { return !wanted_.empty(); }
  void fetch(const Call& call, const Done& done);

  // What was asked for. These last as long as this does.
  ByteSpan get(ByteRange range);
  std::string_view map(const Contents& contents, std::size_t leaf, std::size_t file);

 private:
  using Place = std::pair<std::uint64_t, std::uint64_t>;

  std::optional<ByteSpan> find(ByteRange range);
  std::optional<ByteSpan> find_exactly(ByteRange range);
  void fetch_into_cache(std::vector<ByteRange> ranges, const Call& call,
                        Callback<std::vector<Buffer>> done) const;
  void buy_if_due(std::uint64_t bytes);

  const OpenOptions& options_;
  const std::shared_ptr<ArtifactCache> cache_;
  const std::shared_ptr<Run> run_;
  std::map<Place, std::optional<Buffer>> held_;  // Nothing for what the cache was found to lack.
  std::map<std::uint64_t, std::vector<std::string_view>> pieces_;  // Of maps, by their offsets.
  std::vector<ByteRange> wanted_;
  bool wants_pieces_of_maps_ = false;
};

}  // namespace marquet::key_index
