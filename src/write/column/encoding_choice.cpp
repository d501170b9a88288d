#include "write/column/encoding_choice.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "compression/codec.hpp"
#include "write/column/page_encoding.hpp"

namespace marquet::writing {
namespace {

constexpr std::size_t sample_bytes = std::size_t{32} << 10;

/// Fewer values than this say too little of a column to depart from PLAIN for.
constexpr std::size_t least_trial_values = 256;

/// A choice is kept for this many times the bytes that it was tried on.
constexpr std::uint64_t trial_interval = 64;

PhysicalValues sample_of(const PhysicalValues& values) {
  std::size_t count = values.count;
  while (count > 1 && values.part(0, count).plain_bytes() > sample_bytes) count -= (count + 3) / 4;
  return values.part(0, count);
}

struct Candidate {
  Encoding encoding;
  double penalty;  ///< For being slower to scan than PLAIN.
};

bool is_mostly_runs(const PhysicalValues& values) {
  std::size_t repeats = 0;
  for (std::size_t i = 1; i < values.count; ++i) repeats += values[i] == values[i - 1] ? 1 : 0;
  return repeats * 4 > values.count * 3;
}

struct Repeats {
  bool are_many = false;
  bool are_only_runs = false;
};

Repeats find_repeats(const PhysicalValues& values) {
  DictionaryBuilder dictionary(values.width, 0);
  std::vector<std::uint32_t> indices(values.count);
  indices.resize(dictionary.intern(values, 2 * sample_bytes, indices.data()));
  return {dictionary.entries().count < indices.size() / 8 * 7,
          std::is_sorted(indices.begin(), indices.end())};
}

/// Spark's vectorised reader lacks BYTE_STREAM_SPLIT, so floats have none.
std::span<const Candidate> alternatives_to_plain(const LeafPlan& column,
                                                 const PhysicalValues& sample) {
  static constexpr Candidate integers[] = {{Encoding::delta_binary_packed, 1.02}};
  static constexpr Candidate byte_arrays[] = {{Encoding::delta_length_byte_array, 1.0},
                                              {Encoding::delta_byte_array, 1.3}};
  const PhysicalType type = column.leaf.physical_type;
  if (type == PhysicalType::int32 || type == PhysicalType::int64) {
    // A codec copies a run much faster than a reader adds its differences up.
    if (column.codec == Codec::none || !is_mostly_runs(sample)) return integers;
  }
  // pyarrow cannot read these two into a dictionary array, so they are kept for values that nobody
  // would want in one.
  if (type == PhysicalType::byte_array && !column.leaf.type.dictionary &&
      !find_repeats(sample).are_many) {
    return byte_arrays;
  }
  return {};
}

unsigned index_bits(const DictionaryTrial& trial) {
  return DictionaryIndices{.dictionary_size = trial.entries.count}.bit_width();
}

/// Whether no value comes back after another has come between.
bool has_only_runs(const DictionaryTrial& trial) {
  return std::is_sorted(trial.indices, trial.indices + trial.values.count);
}

}  // namespace

/// The size in the file, and a little for each byte that must pass through the codec.
double EncodingChooser::cost_of(ByteSpan encoded) const {
  BufferBuilder compressed;
  compress(column_->codec, column_->compression_level, encoded, compressed);
  return static_cast<double>(compressed.size()) + static_cast<double>(encoded.size()) / 64;
}

EncodingChooser::Score EncodingChooser::best_direct(const PhysicalValues& sample) const {
  const PhysicalType type = column_->leaf.physical_type;
  BufferBuilder encoded;
  const auto score = [&](const Candidate& candidate) {
    encoded.clear();
    encode_values(sample, candidate.encoding, type, encoded);
    return Score{candidate.encoding, cost_of(encoded.span()) * candidate.penalty};
  };
  Score best = score({Encoding::plain, 1});
  for (const Candidate& candidate : alternatives_to_plain(*column_, sample)) {
    const Score other = score(candidate);
    if (other.cost < best.cost) best = other;
  }
  return best;
}

Encoding EncodingChooser::direct_encoding(const PhysicalValues& values) {
  const std::optional<Encoding>& wanted = column_->encoding;
  if (wanted) return *wanted == Encoding::rle_dictionary ? Encoding::plain : *wanted;
  if (bytes_seen_ < next_direct_trial_ || values.count < least_trial_values) return direct_;
  const PhysicalValues sample = sample_of(values);
  if (sample.count < 16 || alternatives_to_plain(*column_, sample).empty()) {
    return direct_ = Encoding::plain;
  }

  next_direct_trial_ = bytes_seen_ + sample.plain_bytes() * trial_interval;
  return direct_ = best_direct(sample).encoding;
}

bool EncodingChooser::should_try_dictionary(const PhysicalValues& values) const {
  if (column_->encoding) return column_->encoding == Encoding::rle_dictionary;
  if (column_->leaf.physical_type == PhysicalType::boolean) return false;
  if (bytes_seen_ >= next_dictionary_trial_) return true;

  // The last trial failed. A glance tells whether the values have since begun to repeat.
  const Repeats repeats =
      find_repeats(values.part(0, std::min<std::size_t>(values.count / 8, 256)));
  return repeats.are_many && !repeats.are_only_runs;
}

/// Where values come in runs a dictionary grows with the chunk, so a sample stands for all of it.
bool EncodingChooser::beats_direct_on_runs(const DictionaryTrial& trial) const {
  const PhysicalValues sample = sample_of(trial.values);
  BufferBuilder entries;
  encode_values(trial.entries.part(0, trial.indices[sample.count - 1] + std::size_t{1}),
                Encoding::plain, column_->leaf.physical_type, entries);
  BufferBuilder indices;
  encode_indices({trial.indices, sample.count}, index_bits(trial), indices);
  // A lookup would fetch the whole dictionary, which is worth a somewhat larger chunk to avoid.
  return (cost_of(entries.span()) + cost_of(indices.span())) * 1.2 < best_direct(sample).cost;
}

bool EncodingChooser::dictionary_pays(const DictionaryTrial& trial) const {
  const std::size_t count = trial.values.count;
  const std::size_t distinct = trial.entries.count;
  if (count == 0 || (trial.is_full && column_->dictionary_must_fit)) return false;
  if (trial.is_full || trial.is_whole_chunk || column_->has_short_chunks) {
    const std::size_t bytes = trial.entries.plain_bytes() + count * index_bits(trial) / 8;
    if (bytes * 8 > trial.values.plain_bytes() * 7) return false;
  } else if (count >= 64 && distinct * 20 > count * 19) {
    return false;  // So few repeats mean over ten times as many distinct values as were seen.
  }
  const bool stays_small = trial.entries.plain_bytes() < 1024 && !trial.is_full;
  return stays_small || !has_only_runs(trial) || beats_direct_on_runs(trial);
}

bool EncodingChooser::should_keep_dictionary(const DictionaryTrial& trial) {
  if (column_->encoding || dictionary_pays(trial)) return true;
  // Hashing costs less than compressing does, so it is tried again sooner.
  next_dictionary_trial_ = bytes_seen_ + trial.values.plain_bytes() * trial_interval / 4;
  return false;
}

}  // namespace marquet::writing
