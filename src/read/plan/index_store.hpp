#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "format/page_index.hpp"
#include "marquet/filter.hpp"
#include "read/decode/row_selection.hpp"
#include "read/open/handle.hpp"

namespace marquet {

struct BytesArtifact final : Artifact {
  explicit BytesArtifact(ByteSpan from) : bytes(Buffer::copy_of(from)) {}
  Buffer bytes;
  std::size_t memory_bytes() const override;
};

struct OffsetIndexArtifact final : Artifact {
  std::vector<PageLocation> pages;  ///< None if the index is damaged.
  std::size_t memory_bytes() const override;
};

/// The bounds of a chunk's pages, or of a column's chunks.
class ColumnIndexArtifact final : public Artifact {
 public:
  ColumnIndex index;

  /// Puts a tree of wider bounds over those of `index`. Where the values are anywhere near in
  /// order, a search then tests only a few, and it need not trust the order that a writer states.
  void summarize();

  /// The places of the bounds that `may_match`.
  RowSelection matching(const Predicate& predicate) const;

  std::size_t memory_bytes() const override;

 private:
  const std::vector<Statistics>& level(std::size_t height) const {
    return height == 0 ? index.pages : summaries_[height - 1];
  }
  void search(const Predicate& predicate, std::size_t height, std::size_t first, std::size_t end,
              RowSelection& found) const;

  std::vector<std::vector<Statistics>> summaries_;  // From the lowest level up.
};

/// Bytes of the file's tail that planning wants.
struct IndexRange {
  ByteRange range;

  /// What the handle keeps them as: `index_bytes` or `bloom_filter`. Nothing for part of a filter.
  std::optional<ArtifactKind> kind;
};

/// Fetches them in one round, and leaves them in the handle's cache.
void fetch_indexes(const std::shared_ptr<const File::Handle>& handle,
                   std::vector<IndexRange> wanted, const Call& call,
                   Callback<std::vector<Buffer>> done);

/// The indexes and Bloom filters that one read has at hand: from the tail read, the handle's cache,
/// or its own requests. It does no I/O, and what it once had, it keeps. One thread at a time.
class IndexStore {
 public:
  explicit IndexStore(std::shared_ptr<const File::Handle> handle) : handle_(std::move(handle)) {}

  void supply(const IndexRange& wanted, const Buffer& bytes);

  /// Nothing if they are not at hand. A Bloom filter of unknown length is asked for with length 0.
  std::optional<Buffer> bytes(const IndexRange& wanted);

  /// Whether a Bloom filter that is not at hand was once fetched whole, and found no lasting room
  /// in the cache. Now and then it says no, in case there is room again.
  bool was_pushed_out(ByteRange filter);

  // Null if the bytes are not at hand. A damaged index comes back empty, since a read can do
  // without.
  std::shared_ptr<const OffsetIndexArtifact> offset_index(const ChunkMetadata& chunk,
                                                          std::int64_t num_rows);
  std::shared_ptr<const ColumnIndexArtifact> column_index(const ChunkMetadata& chunk,
                                                          std::size_t column);

  /// The bounds of a column in each row group, which spare later reads the footer. Null where that
  /// would not pay.
  std::shared_ptr<const ColumnIndexArtifact> group_bounds(std::size_t column);

 private:
  template <typename Parsed, typename Parse>
  std::shared_ptr<const Parsed> parsed(ArtifactKind kind, ByteRange range, std::uint64_t key,
                                       Parse parse);

  std::shared_ptr<const File::Handle> handle_;
  std::optional<Buffer> tail_;  // Looked for at first need.
  std::map<std::pair<std::uint64_t, std::uint64_t>, Buffer> bytes_;
  std::map<std::uint64_t, bool> pushed_out_;
  std::map<std::pair<ArtifactKind, std::uint64_t>, std::shared_ptr<const Artifact>> parsed_;
};

/// The number that an artifact decoded from `offset` is cached under. Handles that read a column as
/// different types, as they may INT96, must not share its decoded values.
std::uint64_t artifact_key(std::uint64_t offset, const LeafColumn& column);

}  // namespace marquet
