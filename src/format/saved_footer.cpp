#include "format/saved_footer.hpp"

#include <array>

#include "base/bits.hpp"
#include "base/fail.hpp"
#include "compression/codec.hpp"
#include "format/thrift_writer.hpp"

namespace marquet {
namespace {

/// A blob is this, the object's version, the Thrift footer compressed with zstd, and the CRC-32 of
/// all that.
struct BlobHeader {
  std::array<char, 4> magic{'M', 'Q', 'M', 'D'};
  std::uint32_t format = 1;
  std::uint64_t file_bytes = 0;
  std::uint32_t footer_bytes = 0;
  std::uint32_t thrift_bytes = 0;
  std::uint64_t version_bytes = 0;
};
static_assert(sizeof(BlobHeader) == 32);

constexpr std::size_t checksum_bytes = 4;

BlobHeader read_header(ByteSpan blob) {
  constexpr BlobHeader expected;
  if (blob.size() < sizeof(BlobHeader) + checksum_bytes ||
      load<std::array<char, 4>>(blob.data()) != expected.magic) {
    fail(ErrorKind::invalid_argument, "the metadata given is not a blob that marquet saved");
  }
  const auto header = load<BlobHeader>(blob.data());
  if (header.format != expected.format) {
    fail(ErrorKind::unsupported, "the saved metadata is in format {}, and only {} is supported",
         header.format, expected.format);
  }
  const ByteSpan summed = blob.first(blob.size() - checksum_bytes);
  if (crc32(summed) != load<std::uint32_t>(blob.last(checksum_bytes).data()) ||
      header.version_bytes > summed.size() - sizeof(BlobHeader)) {
    fail(ErrorKind::corrupt, "the saved metadata is damaged or cut short");
  }
  return header;
}

}  // namespace

Buffer strip_other_row_groups(const Footer& footer, std::span<const std::size_t> row_groups) {
  std::vector<bool> kept(footer.row_groups.size());
  for (const std::size_t row_group : row_groups) kept[row_group] = true;

  const ByteSpan whole = footer.thrift.span();
  BufferBuilder bytes;
  ThriftWriter out(bytes);
  out.encoded(whole.first(footer.row_group_list.offset));
  out.list(thrift::Type::structure, kept.size());
  for (const RowGroupMetadata& group : footer.row_groups) {
    if (kept[group.ordinal]) {
      const ByteRange place = footer.row_group_places[group.ordinal].encoded;
      out.encoded(whole.subspan(place.offset, place.length));
      continue;
    }
    out.structure([&] {
      out.list(1, thrift::Type::structure, 0);
      out.i64(2, 0);
      out.i64(3, group.num_rows);
    });
  }
  out.encoded(whole.subspan(footer.row_group_list.end()));
  return bytes.finish();
}

Buffer save_footer(const Footer& footer, ByteSpan thrift) {
  BufferBuilder blob;
  blob.append_value(BlobHeader{.file_bytes = footer.context.file_bytes,
                               .footer_bytes = static_cast<std::uint32_t>(footer.footer_bytes),
                               .thrift_bytes = static_cast<std::uint32_t>(thrift.size()),
                               .version_bytes = footer.context.object_version.size()});
  blob.append(footer.context.object_version);
  compress(Codec::zstd, std::nullopt, thrift, blob);
  blob.append_value(crc32(blob.span()));
  return Buffer::copy_of(blob.span());
}

std::shared_ptr<const Footer> load_saved_footer(const Buffer& blob, const Limits& limits,
                                                TimeUnit int96_unit) {
  const BlobHeader header = read_header(blob.span());
  if (header.thrift_bytes > limits.max_footer_bytes) {
    fail(ErrorKind::limit_exceeded,
         "the saved footer has {} bytes, and the limit is {} (raise max_footer_bytes)",
         header.thrift_bytes, limits.max_footer_bytes);
  }
  const ByteSpan body = blob.span().first(blob.size() - checksum_bytes).subspan(sizeof(BlobHeader));
  const FooterContext context{
      .file_bytes = header.file_bytes,
      .object_version = std::string(as_text(body.first(header.version_bytes))),
      .limits = limits,
      .int96_unit = int96_unit};
  return parse_partial_footer(
      decompress(Codec::zstd, body.subspan(header.version_bytes), header.thrift_bytes), context,
      header.footer_bytes);
}

}  // namespace marquet
