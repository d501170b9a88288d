#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "cache/heap.hpp"
#include "cache/store.hpp"
#include "marquet/row_group_reader.hpp"

namespace marquet {

/// Where pages are kept.
struct PageShelf {
  std::shared_ptr<CacheStore> store;
  std::shared_ptr<CacheHeap> heap = std::make_shared<CacheHeap>();
};

/// The pages of one range of a column chunk in a store, as one call sees them. A page is kept as
/// the file has it from when it arrives, and decompressed from when someone loads it.
class CachedRange {
 public:
  CachedRange(PageShelf shelf, std::shared_ptr<const Object> object, Codec codec, ByteRange range,
              Call call);

  /// Every page, or nothing if one is missing.
  std::optional<std::vector<Page>> find() const;

  /// Keeps copies of the pages that a reader gave, as far as memory allows.
  void keep(std::span<const Page> pages) const;

  /// The same page, loading through the store.
  Page loading_through(Page page) const;

  /// Whether the page can be loaded from `Page::stored`, without the reader that gave it.
  static bool has_stored_bytes(const Page& page) noexcept;

 private:
  struct Kept;

  CacheKey key(std::uint64_t offset) const { return {object_->key, offset}; }
  std::shared_ptr<const Kept> peek(std::uint64_t offset) const;
  void put(const Page& page, const Buffer& bytes, bool decompressed) const;
  Buffer load(const Page& page) const;

  PageShelf shelf_;
  std::shared_ptr<const Object> object_;
  Codec codec_;
  ByteRange range_;
  Call call_;
};

}  // namespace marquet
