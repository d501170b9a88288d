#include "read/plan/bloom_probe.hpp"

#include <algorithm>

#include "format/bloom_filter.hpp"

namespace marquet {
namespace {

/// A damaged filter, like one of an unknown kind, rules nothing out.
std::optional<BloomHeader> header_of(const Buffer& bytes) {
  Result<std::optional<BloomHeader>> header =
      attempt([&] { return parse_bloom_header(bytes.span()); });
  return header.ok() ? header.value() : std::nullopt;
}

std::optional<Buffer> obtain(const IndexRange& wanted, IndexStore& store,
                             std::vector<IndexRange>& missing) {
  std::optional<Buffer> bytes = store.bytes(wanted);
  if (!bytes) missing.push_back(wanted);
  return bytes;
}

/// A header is shorter than a block, so a filter's length tells where its blocks are. The header
/// comes in the same round as they do, to confirm it.
bool has_short_header(ByteRange place, IndexStore& store, std::vector<IndexRange>& missing) {
  const std::uint64_t header_bytes = place.length % bloom_block_bytes;
  const std::optional<Buffer> start = obtain({{place.offset, header_bytes}}, store, missing);
  const std::optional<BloomHeader> header = start ? header_of(*start) : std::nullopt;
  return header && header->header_bytes == header_bytes &&
         header->bitset_bytes == place.length - header_bytes;
}

}  // namespace

BloomProbe::BloomProbe(const Predicate& predicate, const LeafColumn& column) {
  if (!predicate.points()) return;
  for (const Value& value : *predicate.points()) {
    const std::vector<std::uint64_t> forms = bloom_hashes(value, column);
    if (forms.empty()) {
      hashes_.clear();
      return;
    }
    hashes_.insert(hashes_.end(), forms.begin(), forms.end());
  }
}

bool BloomProbe::rules_out(ByteRange place, std::uint64_t file_bytes,
                           std::optional<std::uint64_t> request_bytes, IndexStore& store,
                           std::vector<IndexRange>& missing) const {
  if (const auto whole = store.bytes({place, ArtifactKind::bloom_filter}))
    return absent_from(*whole);
  if (place.offset >= file_bytes) return false;
  const std::uint64_t room = file_bytes - place.offset;
  if (place.length == 0) {
    const ByteRange start{place.offset, std::min<std::uint64_t>(max_bloom_header_bytes, room)};
    const std::optional<Buffer> bytes = obtain({start}, store, missing);
    const std::optional<BloomHeader> header = bytes ? header_of(*bytes) : std::nullopt;
    if (!header) return false;
    place.length = header->header_bytes + header->bitset_bytes;
  }
  if (place.length > room) return false;

  const auto is_cheaper_by_block = [&](std::size_t more_requests) {
    return request_bytes && more_requests * (*request_bytes + bloom_block_bytes) < place.length;
  };
  // Fetching it whole again would only push out another.
  if (is_cheaper_by_block(hashes_.size() - 1) && store.was_pushed_out(place))
    return absent_from_blocks(place, store, missing);
  if (place.length % bloom_block_bytes != 0 && is_cheaper_by_block(hashes_.size() + 1)) {
    const bool is_sound = has_short_header(place, store, missing);
    return absent_from_blocks(place, store, missing) && is_sound;
  }
  const std::optional<Buffer> whole = obtain({place, ArtifactKind::bloom_filter}, store, missing);
  return whole && absent_from(*whole);
}

bool BloomProbe::absent_from(const Buffer& filter) const {
  const std::optional<BloomHeader> header = header_of(filter);
  if (!header || header->header_bytes + header->bitset_bytes > filter.size()) return false;
  const std::uint8_t* const bitset = filter.data() + header->header_bytes;
  return std::ranges::none_of(hashes_, [&](std::uint64_t hash) {
    return bloom_block_contains(bitset + bloom_block_offset(hash, header->bitset_bytes), hash);
  });
}

bool BloomProbe::absent_from_blocks(ByteRange place, IndexStore& store,
                                    std::vector<IndexRange>& missing) const {
  const std::uint64_t header_bytes = place.length % bloom_block_bytes;
  const std::uint64_t bitset_bytes = place.length - header_bytes;
  bool absent = true;
  for (const std::uint64_t hash : hashes_) {
    const std::uint64_t offset =
        place.offset + header_bytes + bloom_block_offset(hash, bitset_bytes);
    const std::optional<Buffer> block = obtain({{offset, bloom_block_bytes}}, store, missing);
    absent = absent && block && !bloom_block_contains(block->data(), hash);
  }
  return absent;
}

std::shared_ptr<const BloomProbe> BloomProbes::get(const Predicate& predicate,
                                                   const LeafColumn& column) {
  constexpr std::size_t least_shared = 1024;
  const std::optional<std::vector<Value>>& points = predicate.points();
  if (!points || points->size() < least_shared || predicate.type() != column.type) {
    return std::make_shared<const BloomProbe>(predicate, column);
  }
  const std::lock_guard lock(mutex_);
  std::erase_if(in_use_, [](const auto& entry) { return entry.second.expired(); });
  auto& known = in_use_[{points->data(), column.physical_type, column.type_length}];
  if (std::shared_ptr<const BloomProbe> probe = known.lock()) return probe;
  // It keeps the list alive, so that no other takes its address.
  const auto owner = std::make_shared<const std::pair<Predicate, BloomProbe>>(
      predicate, BloomProbe(predicate, column));
  const std::shared_ptr<const BloomProbe> probe(owner, &owner->second);
  known = probe;
  return probe;
}

}  // namespace marquet
