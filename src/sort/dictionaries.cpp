#include "sort/dictionaries.hpp"

namespace marquet {

namespace {

/// `values` as indices into `dictionary`, or as they are if it lacks one of them.
Array indexed_by(const std::shared_ptr<const Array>& dictionary,
                 const std::unordered_map<std::string_view, std::uint32_t>& places, Array values) {
  BufferBuilder indices;
  for (std::size_t row = 0; row < values.length; ++row) {
    const auto place = values.is_null(row) ? places.begin() : places.find(values.bytes_at(row));
    if (place == places.end()) return values;
    indices.append_value(place->second);
  }
  return {.length = values.length,
          .null_count = values.null_count,
          .validity = values.validity,
          .values = indices.finish(),
          .dictionary = dictionary};
}

}  // namespace

void KeptDictionaries::note(const Batch& unsorted) {
  for (std::size_t column = 0; column < kept_.size(); ++column) {
    const auto& dictionary = unsorted.columns[column].dictionary;
    if (dictionary && schema_.fields[column].type.is_variable_length()) kept_[column] = dictionary;
  }
}

void KeptDictionaries::restore(Batch& sorted) {
  for (std::size_t column = 0; column < kept_.size(); ++column) {
    const std::shared_ptr<const Array>& dictionary = kept_[column];
    if (!dictionary) continue;
    if (places_[column].empty()) {
      for (std::uint32_t at = 0; at < dictionary->length; ++at)
        places_[column].emplace(dictionary->bytes_at(at), at);
    }
    sorted.columns[column] =
        indexed_by(dictionary, places_[column], std::move(sorted.columns[column]));
  }
}

}  // namespace marquet
