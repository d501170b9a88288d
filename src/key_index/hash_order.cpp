#include "key_index/hash_order.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/async/task_scheduler.hpp"

namespace marquet::key_index {
namespace {

constexpr unsigned bin_bits = 8;
constexpr std::size_t bins = std::size_t{1} << bin_bits;
static_assert(hash_bits % bin_bits == 0);

constexpr std::size_t most_undealt = std::size_t{1} << 17;

/// Moves entries to the places of their groups, keeping their order. Returns where each group ends.
std::vector<std::uint32_t> scatter(std::span<const Entry> from, std::size_t groups,
                                   const auto& group_of, const auto& put) {
  std::vector<std::uint32_t> places(groups);
  for (const Entry& entry : from) ++places[group_of(entry)];
  std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
  for (const Entry& entry : from) put(places[group_of(entry)]++, entry);
  return places;
}

void insertion_sort(std::span<Entry> entries) {
  for (std::size_t next = 1; next < entries.size(); ++next) {
    const Entry entry = entries[next];
    std::size_t at = next;
    for (; at > 0 && entries[at - 1].hash > entry.hash; --at) entries[at] = entries[at - 1];
    entries[at] = entry;
  }
}

/// `other` is as long, and is overwritten. Small groups are left to one pass of insertion.
void sort_by_hash(std::span<Entry> entries, std::span<Entry> other) {
  constexpr std::size_t few = 24;
  constexpr int most_bits = 11;
  if (entries.size() <= few) return insertion_sort(entries);
  const auto [least, most] = std::ranges::minmax(entries, {}, &Entry::hash);
  if (least.hash == most.hash) return;
  const int bits = std::min<int>(std::bit_width(entries.size()), most_bits);
  const int shift =
      std::max<int>(static_cast<int>(std::bit_width(most.hash - least.hash)) - bits, 0);
  const auto group_of = [base = least.hash, shift](const Entry& entry) {
    return (entry.hash - base) >> shift;
  };
  const auto ends = scatter(entries, group_of(most) + 1, group_of,
                            [&](std::size_t at, const Entry& entry) { other[at] = entry; });
  std::size_t begin = 0;
  for (const std::size_t end : ends) {
    const std::size_t size = end - begin;
    if (size > few) sort_by_hash(other.subspan(begin, size), entries.subspan(begin, size));
    begin = end;
  }
  insertion_sort(other);
  std::ranges::copy(other, entries.begin());
}

std::span<Entry> entries_in(BufferBuilder& bytes) {
  return {bytes.as<Entry>(), bytes.size() / sizeof(Entry)};
}

Buffer sorted(BufferBuilder bytes) {
  BufferBuilder other(bytes.size());
  sort_by_hash(entries_in(bytes), entries_in(other));
  return bytes.finish();
}

void give(const Buffer& bytes, const HashOrder::Receiver& receive) {
  receive({bytes.as<Entry>(), bytes.size() / sizeof(Entry)});
}

}  // namespace

/// Takes the sorter's rows, and sorts bins side by side.
class HashOrder::Bins {
 public:
  Bins(const HashOrder& order, const Receiver& receive)
      : order_(order), receive_(receive), tasks_(order.runtime_) {}

  void add(std::uint8_t bin, ByteSpan bytes) {
    if (bin != std::exchange(bin_, bin)) end_bin();
    held_.append(bytes);
    if (held_.size() < order_.most_held_ * sizeof(Entry)) return;
    if (!finer_)
      finer_.emplace(order_.memory_bytes_ / 4, order_.runtime_, order_.known_bits_ + bin_bits);
    pass_on();
  }

  void finish() {
    end_bin();
    drain();
  }

 private:
  void pass_on() {
    drain();
    finer_->known_bits_ == hash_bits ? receive_(entries_in(held_)) : finer_->add(entries_in(held_));
    held_.clear();
  }

  void end_bin() {
    if (finer_) {
      pass_on();
      finer_->finish(receive_);
      return finer_.reset();
    }
    constexpr std::size_t most_tasks = 3;
    if (tasks_.size() == most_tasks) give(tasks_.pop(), receive_);
    tasks_.push([bytes = std::make_shared<BufferBuilder>(std::move(held_))] {
      return sorted(std::move(*bytes));
    });
    held_ = {};
  }

  void drain() {
    while (!tasks_.empty()) give(tasks_.pop(), receive_);
  }

  const HashOrder& order_;
  const Receiver& receive_;
  OrderedTasks<Buffer> tasks_;
  std::uint8_t bin_ = 0;
  BufferBuilder held_;
  std::optional<HashOrder> finer_;
};

HashOrder::HashOrder(std::uint64_t memory_bytes, Runtime runtime, unsigned known_bits)
    : memory_bytes_(memory_bytes),
      runtime_(std::move(runtime)),
      known_bits_(known_bits),
      most_held_(std::clamp<std::uint64_t>(memory_bytes / 16 / sizeof(Entry), 4096, INT32_MAX)) {}

void HashOrder::add(std::span<const Entry> entries) {
  const std::size_t most = std::min(most_held_, most_undealt);
  while (!entries.empty()) {
    const std::span<const Entry> some =
        entries.first(std::min(entries.size(), most - undealt_.size()));
    entries = entries.subspan(some.size());
    undealt_.insert(undealt_.end(), some.begin(), some.end());
    if (undealt_.size() == most) deal();
  }
}

void HashOrder::deal() {
  if (!sorter_) {
    const Schema schema{{{.name = "bin", .type = {TypeId::uint8}, .nullable = false},
                         {.name = "entries", .type = {TypeId::binary}, .nullable = false}}};
    sorter_.emplace(schema, std::vector<SortKey>{{.column = "bin"}}, memory_bytes_ / 2, runtime_);
  }
  BufferBuilder dealt(undealt_.size() * sizeof(Entry));
  const unsigned shift = hash_bits - known_bits_ - bin_bits;
  const auto ends = scatter(
      undealt_, bins, [shift](const Entry& entry) { return entry.hash >> shift & (bins - 1); },
      [out = dealt.as<Entry>()](std::size_t at, const Entry& entry) { out[at] = entry; });
  undealt_.clear();

  BufferBuilder numbers;
  BufferBuilder offsets;
  offsets.append_value(std::int32_t{0});
  for (const std::uint32_t end : ends) {
    numbers.append_value(static_cast<std::uint8_t>(numbers.size()));
    offsets.append_value(static_cast<std::int32_t>(end * sizeof(Entry)));
  }
  sorter_->add({bins,
                {{.length = bins, .values = numbers.finish()},
                 {.length = bins, .offsets = offsets.finish(), .values = dealt.finish()}}});
}

void HashOrder::finish(const Receiver& receive) {
  if (!sorter_) {
    std::vector<Entry> other(undealt_.size());
    sort_by_hash(undealt_, other);
    return receive(undealt_);
  }
  if (!undealt_.empty()) deal();
  const std::unique_ptr<BatchReader> rows = sorter_->finish();
  Bins sorting(*this, receive);
  while (const std::optional<Batch> batch = rows->next()) {
    for (std::size_t row = 0; row < batch->num_rows; ++row) {
      sorting.add(batch->columns[0].values.data()[row], as_bytes(batch->columns[1].bytes_at(row)));
    }
  }
  sorting.finish();
}

}  // namespace marquet::key_index
