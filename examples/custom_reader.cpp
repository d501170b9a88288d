// Replaces the fetch and decompress stages with ones that remember every page. Pruning, row
// selection and decoding work unchanged on top. `marquet::Cache` does this within a budget.

#include <cstdio>
#include <map>
#include <marquet/file.hpp>
#include <mutex>

#include "sample.hpp"

namespace {

using Pages = std::vector<marquet::Page>;

class PageCache final : public marquet::RowGroupReader,
                        public std::enable_shared_from_this<PageCache> {
 public:
  void read(const std::shared_ptr<const marquet::Object>& object,
            std::vector<marquet::ChunkRequest> requests, const marquet::Call& call,
            ChunkCallback done) override {
    std::vector<marquet::ChunkRequest> misses;
    std::vector<std::pair<std::size_t, Key>> asked;
    for (std::size_t index = 0; index < requests.size(); ++index) {
      Key key{object->key, {}};
      for (const auto range : requests[index].ranges) key.second[range.offset] = range.length;
      if (std::optional<Pages> pages = find(key)) {
        done(index, std::move(*pages));
      } else {
        misses.push_back(std::move(requests[index]));
        asked.emplace_back(index, std::move(key));
      }
    }
    // The misses go on together, so that they still take one round trip.
    marquet::default_row_group_reader()->read(
        object, std::move(misses), call,
        [self = shared_from_this(), asked, done](std::size_t miss, marquet::Result<Pages> pages) {
          const auto keep = [&] { return self->keep(asked[miss].second, pages.value()); };
          done(asked[miss].first, marquet::attempt(keep));
        });
  }

 private:
  using Key = std::pair<std::string, std::map<std::uint64_t, std::uint64_t>>;

  std::optional<Pages> find(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto found = kept_.find(key);
    return found == kept_.end() ? std::nullopt : std::optional(found->second);
  }

  Pages keep(const Key& key, Pages pages) {
    for (marquet::Page& page : pages) {
      // A copy, as the page may be a slice that keeps a whole reply in memory.
      page.load = [bytes = marquet::Buffer::copy_of(page.load().span())] { return bytes; };
      page.stored = {};
    }
    const std::lock_guard lock(mutex_);
    return kept_[key] = std::move(pages);
  }

  std::mutex mutex_;
  std::map<Key, Pages> kept_;
};

}  // namespace

int main() {
  const auto source = marquet::memory_source(sample_bytes());
  const auto file = marquet::File::open(source, {.reader = std::make_shared<PageCache>()});
  const marquet::Scan scan = file.read(message_with_id(31'415));
  for (int run = 0; run < 2; ++run) {
    const std::string message = first_message(scan.collect().at(0));
    std::printf("%s: %ju requests, %ju pages decompressed\n", message.c_str(),
                std::uintmax_t{scan.stats().requests},
                std::uintmax_t{scan.stats().pages_decompressed});
  }
}
