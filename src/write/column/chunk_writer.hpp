#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "format/footer_writer.hpp"
#include "write/column/dictionary_builder.hpp"
#include "write/column/encoding_choice.hpp"
#include "write/column/page_encoding.hpp"
#include "write/column/value_order.hpp"

namespace marquet::writing {

// One column out. Rows wait in a queue and are cut into slices by their values alone; each leaf of
// a slice is walked into values and levels, cut into pages, and encoded side by side. Nothing here
// may depend on threads or on how the rows were batched, since the same rows must give the same
// bytes.

/// How far a chunk had come at the end of some slice.
struct ChunkProgress {
  bool has_values = false;
  bool has_index_pages = false;
  Codec codec = Codec::none;  ///< Settled by the first slice.
  bool has_pages = false;
  std::optional<Encoding> direct_encoding;  ///< Set once the chunk does without its dictionary.

  std::size_t dictionary_size = 0;
  std::size_t dictionary_bytes = 0;  ///< Plain-encoded.
  std::size_t dictionary_memory = 0;

  Direction direction;
  std::optional<std::string> last_value;  ///< Of a key that is still sorted.
};

/// One column's share of a slice, on its way from values to pages.
struct SlicePart {
  struct Input {
    ShreddedColumn data;
    DictionaryIndices indices;
    std::vector<PageCut> pages;
  };

  ChunkProgress progress;
  std::vector<EncodedPages> encoded;

  std::uint64_t page_bytes() const;
};

/// What a chunk needs to know of a slice beside its own values.
struct SliceContext {
  std::span<const Piece> pieces;
  std::size_t fine_rows = 0;  ///< The rows in a page of the widest column.
  bool is_last = false;       ///< Whether the row group is expected to end with it.
};

/// A whole column chunk. Its offsets count from its own start.
struct EncodedChunk {
  ChunkRecord record;
  std::vector<Buffer> bytes;
  std::vector<PageRecord> pages;
  Buffer column_index;  ///< Empty for none, as is the next.
  Buffer bloom_filter;
  bool is_ordered = false;
};

/// One column of one row group. Each slice is planned, in order, and later accepted, in order, or
/// else rewound. `plan` may run beside `accept` and the `const` members; nothing else may overlap.
class ChunkWriter {
 public:
  /// `column` must outlive the writer. `index` is its place among the leaves.
  ChunkWriter(const LeafPlan& column, std::size_t index);

  /// Gives the slice's values their indices and cuts them into pages.
  ChunkProgress plan(SlicePart::Input& input, const SliceContext& slice, EncodingChooser& chooser);

  /// The dictionary as of the last slice that was planned. Only for whoever may call `plan`.
  PhysicalValues planned_entries() const { return dictionary_.entries(); }

  void accept(SlicePart part, std::size_t first_row);

  /// Forgets the slices that were planned and not accepted.
  void rewind();

  const ChunkProgress& accepted() const { return accepted_; }
  const StoredStatistics& statistics() const { return chunk_.record.statistics; }
  std::uint64_t held_bytes() const { return held_bytes_ + accepted_.dictionary_memory; }

  /// The size in the file of the dictionary page as it was at `progress`, where what has not been
  /// compressed yet counts `ratio` times its plain size.
  std::uint64_t dictionary_page_bytes(const ChunkProgress& progress, double ratio) const;

  /// Makes `dictionary_page_bytes` exact for `progress`.
  void compress_dictionary(const ChunkProgress& progress);

  /// Every planned slice must have been accepted or rewound. The result is the caller's to empty.
  EncodedChunk& finish(bool with_bloom_filter);

 private:
  bool seed_dictionary(std::span<const Piece> pieces, std::size_t value_count);
  std::size_t intern(SlicePart::Input& input, const SliceContext& slice, EncodingChooser& chooser);
  void follow_direction(const PhysicalValues& values, Direction direction);
  bool codec_pays(const SlicePart::Input& input) const;
  Buffer build_filter() const;

  const LeafPlan* column_;
  std::size_t index_;

  // As of the last slice that was planned.
  ChunkProgress planned_;
  DictionaryBuilder dictionary_;
  std::shared_ptr<const Array> seeded_with_;

  // As of the last slice that was accepted.
  ChunkProgress accepted_;
  EncodedChunk chunk_;
  std::vector<Buffer> hashes_;
  std::unique_ptr<GeoExtent> extent_;
  std::uint64_t held_bytes_ = 0;

  Buffer dictionary_page_;
  std::size_t dictionary_page_uncompressed_bytes_ = 0;
  std::size_t dictionary_page_plain_bytes_ = 0;
};

}  // namespace marquet::writing
