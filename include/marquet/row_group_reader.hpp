#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "marquet/codes.hpp"
#include "marquet/limits.hpp"
#include "marquet/page_header.hpp"
#include "marquet/storage.hpp"

namespace marquet {

struct CacheTiers;

/// One version of one file, as the stages of a read see it.
struct Object {
  std::shared_ptr<Source> source;
  std::string version;

  /// Equal only for the same bytes: made of the source's identity and the version where there are
  /// both, and otherwise unique to one handle. A key and an offset name a page.
  std::string key;

  /// The last bytes of the file, which opening read and which need no second request.
  Buffer tail;
  std::uint64_t size = 0;
  Limits limits;

  // Internal: not part of the interface.
  /// Those of the `Cache` that it was opened with, which then holds `tail`. May be null.
  std::shared_ptr<const CacheTiers> tiers;
  /// Whether `key` means these bytes in every process.
  bool has_lasting_key = false;
};

/// A page whose bytes are at hand, decompressed only if someone asks. Cheap to copy.
struct Page {
  PageHeader header;
  ByteRange range;  ///< Its place in the file, header included.

  /// Its body as the file has it. The default reader sets this, and only other readers look at it.
  Buffer stored;

  /// Gives the body decompressed, `header.uncompressed_bytes` long, or throws. It runs on the
  /// executor, perhaps more than once and on several threads, and not at all for a skipped page.
  std::function<Buffer()> load;
};

/// Pages wanted from one column chunk.
struct ChunkRequest {
  std::size_t row_group = 0;
  std::size_t column = 0;
  Codec codec = Codec::none;

  /// In file order, each a whole number of pages: one with an offset index, else the whole chunk.
  std::vector<ByteRange> ranges;
};

/// The stages of a read between planning and decoding: fetch and decompress. Called from any
/// thread, and never blocks.
class RowGroupReader {
 public:
  /// Called exactly once for each request, with its index and every page of its ranges in file
  /// order, under the rules of `Callback`.
  using ChunkCallback = std::function<void(std::size_t, Result<std::vector<Page>>)>;

  virtual ~RowGroupReader() = default;

  /// Gets all the requests that one round makes of `object` together. To answer after it returns,
  /// copy `object` and `call`.
  virtual void read(const std::shared_ptr<const Object>& object, std::vector<ChunkRequest> requests,
                    const Call& call, ChunkCallback done) = 0;
};

/// `fetch`, then `split_pages`.
std::shared_ptr<RowGroupReader> default_row_group_reader();

/// The default fetcher. Reads `ranges` in one round, merged and split as the source's cost model
/// advises, checks the replies and counts them on `call`. A buffer may be a slice of a larger one.
void fetch(const std::shared_ptr<const Object>& object, std::vector<ByteRange> ranges,
           const Call& call, Source::RangeCallback done);

/// The pages in `bytes`, which start at `offset` of the file. Each shares `bytes`, and loads by
/// `decompress_page`. Throws unless they are whole pages.
std::vector<Page> split_pages(const Buffer& bytes, std::uint64_t offset, Codec codec,
                              const Limits& limits, const Call& call);

/// The default decompressor. Checks the page's checksum if it has one, and counts the page on
/// `call`. The result is `stored` itself where that is not compressed.
Buffer decompress_page(const PageHeader& header, const Buffer& stored, Codec codec,
                       const Call& call);

/// Something that a read decoded and may want again. Immutable.
class Artifact {
 public:
  virtual ~Artifact() = default;

  /// All the memory that it keeps alive.
  virtual std::size_t memory_bytes() const = 0;
};

enum class ArtifactKind : std::uint8_t {
  footer,
  index_bytes,  ///< An index that was fetched ahead of need, not yet decoded.
  offset_index,
  column_index,
  bloom_filter,
  dictionary,
};

/// Keeps footers, indexes, Bloom filters and decoded dictionaries, by `Object::key`, kind and file
/// offset. It may forget any at any time. Called from any thread, and never blocks.
class ArtifactCache {
 public:
  virtual ~ArtifactCache() = default;

  /// Null if it has none.
  virtual std::shared_ptr<const Artifact> find(const std::string& object, ArtifactKind kind,
                                               std::uint64_t offset) = 0;
  virtual void keep(const std::string& object, ArtifactKind kind, std::uint64_t offset,
                    std::shared_ptr<const Artifact> artifact) = 0;
};

}  // namespace marquet
