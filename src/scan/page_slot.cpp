#include "scan/page_slot.hpp"

#include "base/fail.hpp"
#include "format/page_header.hpp"
#include "read/decode/page_rows.hpp"

namespace marquet {
namespace {

/// A footer may put columns of different types at one offset, so the offset alone does not say
/// whose dictionary this is.
struct DictionaryArtifact final : Artifact {
  DictionaryArtifact(std::size_t column, std::shared_ptr<const Dictionary> decoded)
      : leaf(column), dictionary(std::move(decoded)) {}
  std::size_t memory_bytes() const override {
    constexpr std::size_t malloc_overhead = 32;
    return sizeof(*this) + malloc_overhead + dictionary->memory_bytes();
  }
  std::size_t leaf;
  std::shared_ptr<const Dictionary> dictionary;
};

std::shared_ptr<LazyDictionary> dictionary_of(const FileQuery& query, const ChunkPlan& chunk) {
  const File::Handle& file = *query.file;
  // A full scan would only push out of the cache what lookups want there.
  const bool selective = !query.filter.always() || query.rows;
  if (!file.artifacts || !selective || chunk.dictionary_pages == 0) {
    return std::make_shared<LazyDictionary>(nullptr, nullptr);
  }
  const std::uint64_t key = artifact_key(chunk.dictionary.offset, query.leaves[chunk.leaf]);
  const auto kept = std::dynamic_pointer_cast<const DictionaryArtifact>(
      file.artifacts->find(file.object->key, ArtifactKind::dictionary, key));
  return std::make_shared<LazyDictionary>(
      kept && kept->leaf == chunk.leaf ? kept->dictionary : nullptr,
      [handle = query.file, key,
       leaf = chunk.leaf](const std::shared_ptr<const Dictionary>& decoded) {
        handle->artifacts->keep(handle->object->key, ArtifactKind::dictionary, key,
                                std::make_shared<DictionaryArtifact>(leaf, decoded));
      });
}

}  // namespace

OpenGroup::OpenGroup(std::shared_ptr<const FileQuery> file_query, GroupPlan group_plan)
    : query(std::move(file_query)), plan(std::move(group_plan)) {
  dictionaries.reserve(plan.chunks.size());
  for (const ChunkPlan& chunk : plan.chunks) dictionaries.push_back(dictionary_of(*query, chunk));
}

Error OpenGroup::placed(const Error& error) const {
  if (!error.place().column) return error.at({.object = file().name});
  return error.at({.object = file().name, .row_group = plan.row_group});
}

PageSlot::PageSlot(std::shared_ptr<OpenGroup> group, std::size_t chunk, Holds holds,
                   std::vector<std::size_t> ordinals)
    : group_(std::move(group)), chunk_(chunk), holds_(holds), ordinals_(std::move(ordinals)) {}

bool PageSlot::await(Done done) {
  std::unique_lock lock(mutex_);
  if (!filled_) {
    waiting_.push_back(std::move(done));
    return !std::exchange(claimed_, true);
  }
  lock.unlock();
  done(error_);
  return false;
}

ChunkRequest PageSlot::request() const {
  const ChunkPlan& chunk = group_->plan.chunks[chunk_];
  ChunkRequest request{group_->plan.row_group, chunk.leaf, chunk.codec};
  if (holds_ == Holds::dictionary) request.ranges = {chunk.dictionary};
  if (holds_ == Holds::all_data) request.ranges = {chunk.data};
  for (const std::size_t page : ordinals_) request.ranges.push_back(chunk.index->pages[page].range);
  return request;
}

void PageSlot::fill(Result<std::vector<Page>> pages, const Call& call) {
  std::optional<Error> error = failure_of([&] {
    const ChunkPlan& chunk = group_->plan.chunks[chunk_];
    call.count(&Stats::pages_read, pages.value().size());
    if (holds_ == Holds::listed_pages) return accept_listed(std::move(pages).value());
    accept_run(std::move(pages).value(),
               holds_ == Holds::dictionary ? chunk.dictionary : chunk.data);
  });
  // A failure to fetch is the whole file's, and says so itself.
  if (error &&
      (error->kind() == ErrorKind::corrupt || error->kind() == ErrorKind::limit_exceeded)) {
    error = error->at(place_of(group_->column(chunk_)));
  }
  if (!error && holds_ == Holds::all_data && group_->column(chunk_).max_repetition_level == 0) {
    error = failure_of(
        [&] { place_pages(pages_, group_->column(chunk_), group_->plan.extent.size()); });
  }
  std::vector<Done> waiting;
  {
    const std::lock_guard lock(mutex_);
    filled_ = true;
    error_ = error;
    waiting.swap(waiting_);
  }
  for (const Done& done : waiting) done(error);
}

void PageSlot::accept_listed(std::vector<Page> pages) {
  const std::vector<PageLocation>& locations = group_->plan.chunks[chunk_].index->pages;
  const bool flat = group_->column(chunk_).max_repetition_level == 0;
  if (pages.size() != ordinals_.size()) {
    fail(ErrorKind::corrupt, "{} pages came for {} places of the offset index", pages.size(),
         ordinals_.size());
  }
  for (std::size_t at = 0; at < pages.size(); ++at) {
    const PageLocation& location = locations[ordinals_[at]];
    const std::int64_t values = pages[at].header.value_count;
    if (!is_data_page(pages[at].header.type) || pages[at].range != location.range ||
        (flat ? values != location.num_rows : values < location.num_rows)) {
      fail(ErrorKind::corrupt, "page {} is not the one that the offset index describes",
           ordinals_[at]);
    }
    pages_.push_back(std::make_shared<DataPage>(std::move(pages[at]), ordinals_[at]));
    pages_.back()->rows = {location.first_row, location.first_row + location.num_rows};
  }
}

void PageSlot::accept_run(std::vector<Page> pages, ByteRange range) {
  const std::int64_t expected =
      holds_ == Holds::all_data ? group_->plan.chunks[chunk_].value_count : 0;
  std::int64_t values = 0;
  std::size_t data_pages = 0;
  std::uint64_t offset = range.offset;
  for (Page& page : pages) {
    if (page.range.offset != offset || !range.contains(page.range)) {
      fail(ErrorKind::corrupt, "a page of offset {} came for offset {}", page.range.offset, offset);
    }
    offset = page.range.end();
    if (page.header.type == PageType::dictionary) {
      if (page.range.offset != group_->plan.chunks[chunk_].dictionary.offset) {
        fail(ErrorKind::corrupt, "its dictionary page is not its first");
      }
      group_->dictionaries[chunk_]->supply(std::move(page));
    } else if (is_data_page(page.header.type)) {
      const std::size_t ordinal = data_pages++;
      if (page.header.value_count == 0) continue;
      values += page.header.value_count;
      pages_.push_back(std::make_shared<DataPage>(std::move(page), ordinal));
      if (values >= expected) break;
    }
  }
  if (values != expected) {
    fail(ErrorKind::corrupt, "its pages hold {} values, where the footer says {}", values,
         expected);
  }
}

void PageRound::send() {
  if (slots_.empty()) return;
  std::vector<ChunkRequest> requests;
  requests.reserve(slots_.size());
  for (const auto& slot : slots_) requests.push_back(slot->request());

  // Each slot is let go as it is filled, so that a round does not keep all its pages alive.
  struct Pending {
    std::mutex mutex;
    std::vector<std::shared_ptr<PageSlot>> slots;
  };
  const auto pending = std::make_shared<Pending>();
  pending->slots = std::exchange(slots_, {});
  const auto deliver = [pending, call = call_](std::size_t at, Result<std::vector<Page>> pages) {
    std::shared_ptr<PageSlot> slot;
    {
      const std::lock_guard lock(pending->mutex);
      if (at < pending->slots.size()) slot.swap(pending->slots[at]);
    }
    if (slot) slot->fill(std::move(pages), call);
  };
  const std::size_t count = requests.size();
  const std::optional<Error> error =
      failure_of([&] { file_->reader->read(file_->object, std::move(requests), call_, deliver); });
  for (std::size_t at = 0; error && at < count; ++at) deliver(at, *error);
}

}  // namespace marquet
