#include <algorithm>
#include <iterator>

#include "base/fail.hpp"
#include "compression/codec.hpp"
#include "format/page_header.hpp"
#include "marquet/row_group_reader.hpp"
#include "read/fetch/fetch.hpp"
#include "read/fetch/kept_bytes.hpp"

namespace marquet {
namespace {

Page page_at(const Buffer& bytes, std::size_t at, std::uint64_t offset, const Limits& limits) {
  const ParsedPageHeader parsed = parse_page_header(bytes.span().subspan(at));
  const PageHeader& header = parsed.header;
  if (header.compressed_bytes > bytes.size() - at - parsed.size) {
    fail(ErrorKind::corrupt, "its {} bytes run past the end of the column chunk",
         header.compressed_bytes);
  }
  const std::uint64_t size = std::max(header.compressed_bytes, header.uncompressed_bytes);
  if (size > limits.max_page_bytes) {
    fail(ErrorKind::limit_exceeded, "its {} bytes pass the limit of {} (raise max_page_bytes)",
         size, limits.max_page_bytes);
  }
  return {.header = header,
          .range = {offset + at, parsed.size + header.compressed_bytes},
          .stored = bytes.slice(at + parsed.size, header.compressed_bytes)};
}

class DefaultReader final : public RowGroupReader {
 public:
  void read(const std::shared_ptr<const Object>& object, std::vector<ChunkRequest> requests,
            const Call& call, ChunkCallback done) override {
    const auto parts = std::make_shared<std::vector<Part>>();
    const auto answer = std::make_shared<const ChunkCallback>(std::move(done));
    std::vector<ByteRange> ranges;
    for (std::size_t index = 0; index < requests.size(); ++index) {
      const ChunkRequest& request = requests[index];
      const std::shared_ptr<PagesByRange> join = answer_when_whole(request, index, answer);
      for (std::size_t at = 0; at < request.ranges.size(); ++at) {
        ranges.push_back(request.ranges[at]);
        parts->push_back({request.ranges[at].offset, request.codec, at, join});
      }
    }
    fetch(object, std::move(ranges), call, [=](std::size_t at, Result<Buffer> bytes) {
      const Part part = std::move((*parts)[at]);
      Result<std::vector<Page>> pages = attempt([&] {
        return split_pages(bytes.value(), part.offset, part.codec, object->limits, call);
      });
      if (bytes.ok() && !pages.ok()) forget_on_disk(*object, {part.offset, bytes.value().size()});
      part.join->arrive(part.range, std::move(pages));
    });
  }

 private:
  /// One range of one request.
  struct Part {
    std::uint64_t offset;
    Codec codec;
    std::size_t range;
    std::shared_ptr<PagesByRange> join;
  };
};

}  // namespace

std::shared_ptr<RowGroupReader> default_row_group_reader() {
  return std::make_shared<DefaultReader>();
}

std::vector<Page> split_pages(const Buffer& bytes, std::uint64_t offset, Codec codec,
                              const Limits& limits, const Call& call) {
  std::vector<Page> pages;
  for (std::size_t at = 0; at < bytes.size(); at += pages.back().range.length) {
    try {
      pages.push_back(page_at(bytes, at, offset, limits));
    } catch (const Error& error) {
      throw error.within(fmt::format("page at offset {}", offset + at));
    }
    Page& page = pages.back();
    page.load = [header = page.header, stored = page.stored, codec, call] {
      return decompress_page(header, stored, codec, call);
    };
  }
  return pages;
}

Buffer decompress_page(const PageHeader& header, const Buffer& stored, Codec codec,
                       const Call& call) {
  if (header.crc && crc32(stored.span()) != *header.crc) {
    fail(ErrorKind::corrupt, "checksum mismatch");
  }
  const bool v2 = header.type == PageType::data_v2;
  const std::size_t levels =
      v2 ? std::size_t{header.definition_level_bytes} + header.repetition_level_bytes : 0;
  if (levels > stored.size() || levels > header.uncompressed_bytes) {
    fail(ErrorKind::corrupt, "its levels take {} bytes, more than the page has", levels);
  }
  const std::size_t size = header.uncompressed_bytes - levels;
  const ByteSpan body = stored.span().subspan(levels);
  if (codec == Codec::none || (v2 && !header.is_compressed)) {
    if (body.size() != size) {
      fail(ErrorKind::corrupt, "it is not compressed, yet has {} bytes where {} are stated",
           body.size(), size);
    }
    return stored;
  }
  if (size == 0) return stored.slice(0, levels);

  check_decompressed_size(codec, body, size);
  BufferBuilder out;
  out.reserve(header.uncompressed_bytes);
  out.append(stored.span().first(levels));
  decompress_into(codec, body, {out.extend(size), size});
  call.count(&Stats::pages_decompressed);
  return out.finish();
}

}  // namespace marquet
