#include "read/fetch/requests.hpp"

#include <algorithm>
#include <numeric>

namespace marquet {
namespace {

constexpr std::uint64_t mebibyte = 1 << 20;

// A machine's own link is full at about this many connections.
constexpr std::size_t connections_that_fill_a_link = 8;

std::size_t connections(const CostModel& cost) {
  return std::max<std::size_t>(cost.connections, 1);
}

std::uint64_t bytes_in_one_wait(const CostModel& cost) {
  const double bytes = cost.latency_seconds * cost.bytes_per_second;
  return bytes > 0 ? static_cast<std::uint64_t>(std::min(bytes, 1e9)) : 0;
}

/// Sorts, and joins the ranges that overlap. Those that only touch stay apart, as places to split.
std::vector<ByteRange> disjoint(std::vector<ByteRange> ranges) {
  std::ranges::sort(ranges, {}, &ByteRange::offset);
  std::vector<ByteRange> out;
  for (const ByteRange range : ranges) {
    if (range.length == 0) continue;
    if (!out.empty() && range.offset < out.back().end()) {
      out.back().length = std::max(out.back().end(), range.end()) - out.back().offset;
    } else {
      out.push_back(range);
    }
  }
  return out;
}

/// For each range but the last, whether to read on through the gap after it. The smallest gaps go
/// first. Bytes cost money too, so the waste is held to a share of what is wanted.
std::vector<bool> gaps_to_read(std::span<const ByteRange> ranges, std::uint64_t wanted,
                               const CostModel& cost) {
  const auto gap = [&](std::size_t at) { return ranges[at + 1].offset - ranges[at].end(); };
  std::vector<std::size_t> order(ranges.size() - 1);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, gap);
  const auto count_within = [&](std::uint64_t widest, std::uint64_t waste) {
    constexpr std::uint64_t negligible = 2048;
    std::size_t count = 0;
    for (waste += negligible; count < order.size() && gap(order[count]) <= std::min(widest, waste);
         ++count) {
      waste -= gap(order[count]);
    }
    return count;
  };
  std::size_t count = count_within(bytes_worth_a_request(cost), wanted / 8);

  // Past the connections, a request waits for another's reply, and is worth more bytes. But ranges
  // that lie far apart would take several times their size to save a small part of that wait.
  const std::size_t at_once = std::max(connections(cost), connections_that_fill_a_link);
  if (const std::size_t requests = ranges.size() - count; requests > at_once) {
    const std::size_t lanes = std::min(connections(cost), connections_that_fill_a_link);
    const std::size_t left =
        ranges.size() - count_within(bytes_worth_a_parallel_request(cost), wanted / 2 * lanes);
    if (left <= std::max(at_once, requests / 2)) count = ranges.size() - std::max(left, at_once);
  }

  std::vector<bool> read(order.size());
  for (const std::size_t at : std::span(order).first(count)) read[at] = true;
  return read;
}

}  // namespace

std::uint64_t bytes_worth_a_request(const CostModel& cost) {
  return bytes_in_one_wait(cost) / connections(cost);
}

std::uint64_t bytes_worth_a_parallel_request(const CostModel& cost) {
  return bytes_worth_a_request(cost) * std::min(connections(cost), connections_that_fill_a_link);
}

std::uint64_t bytes_worth_a_round(const CostModel& cost) {
  return std::clamp(bytes_in_one_wait(cost), mebibyte, 2 * mebibyte);
}

std::uint64_t bytes_worth_a_parallel_round(const CostModel& cost) {
  return bytes_worth_a_round(cost) * connections_that_fill_a_link;
}

bool is_local(const CostModel& cost) { return cost.latency_seconds < 250e-6; }

std::vector<ByteRange> plan_requests(std::vector<ByteRange> ranges, const CostModel& cost) {
  ranges = disjoint(std::move(ranges));
  if (ranges.empty()) return {};
  std::uint64_t wanted = 0;
  for (const ByteRange range : ranges) wanted += range.length;
  const std::vector<bool> read_gap = gaps_to_read(ranges, wanted, cost);

  // Splitting one range means copying its parts together, which only a network repays.
  const bool split = !is_local(cost) && connections(cost) > 1;
  const std::uint64_t spread = ranges.back().end() - ranges.front().offset;
  const std::uint64_t share = std::min(spread, 4 * wanted) / connections(cost);
  const std::uint64_t size =
      is_local(cost) ? mebibyte
      : split        ? std::clamp(share * 2, bytes_worth_a_round(cost) / 2, 8 * mebibyte)
                     : 16 * mebibyte;

  std::vector<ByteRange> requests;
  for (std::size_t at = 0; at < ranges.size(); ++at) {
    const ByteRange range = ranges[at];
    if (at > 0 && read_gap[at - 1] && range.end() - requests.back().offset <= size + size / 2) {
      requests.back().length = range.end() - requests.back().offset;
      continue;
    }
    const std::uint64_t parts =
        split ? std::max<std::uint64_t>((range.length + size / 2) / size, 1) : 1;
    const std::uint64_t part = (range.length + parts - 1) / parts;
    for (std::uint64_t offset = range.offset; offset < range.end(); offset += part) {
      requests.push_back({offset, std::min(part, range.end() - offset)});
    }
  }
  return requests;
}

}  // namespace marquet
