#include "dataset/splits/contents.hpp"

#include <algorithm>
#include <bit>

#include "arrow/saved.hpp"
#include "base/archive.hpp"
#include "base/bits.hpp"
#include "base/fail.hpp"
#include "compression/codec.hpp"
#include "filter/node.hpp"
#include "scan/query.hpp"

namespace marquet {

// Filters. They go as trees, since a parameter does not always mean what its text would.

void describe(auto& archive, Constant& constant) { archive(constant.truth); }
void describe(auto& archive, InList& test) { archive(test.literals); }
void describe(auto& archive, Like& test) { archive(test.pattern, test.escape); }

template <typename Archive>
void describe(Archive& archive, ComparedWith& test) {
  archive(test.comparison, test.literal);
  if constexpr (Archive::loads) archive.require(test.comparison <= Comparison::greater_or_equal);
}

void describe(auto& archive, ColumnCondition& test) { archive(test.column, test.test); }
void describe(auto& archive, PathStep& step) { archive(step.key, step.is_dotted); }

/// A test with brackets or ANY, which is a fourth kind of node.
struct InnerCondition {
  ColumnCondition condition;
};
using SavedNode = std::variant<Constant, ColumnCondition, Connective, InnerCondition>;

template <typename Archive>
void describe(Archive& archive, InnerCondition& inner) {
  archive(inner.condition, inner.condition.steps, inner.condition.is_any);
  if constexpr (Archive::loads) {
    for (const PathStep& step : inner.condition.steps)
      archive.require(!step.is_dotted || step.key.get<std::string>() != nullptr);
  }
}

void describe(Saver& save, Expression::Node& node) {
  const auto* test = std::get_if<ColumnCondition>(&node.content);
  if (test != nullptr && !test->is_dotted()) return save(SavedNode(InnerCondition{*test}));
  save(node.content);
  if (node.is(Connective::negation)) return save(*node.operands.front());
  if (node.operands.empty()) return;
  const std::vector<const Expression::Node*> chain = node.chain();
  save(chain.size());
  for (const Expression::Node* operand : chain) save(*operand);
}

void describe(Saver& save, Expression& expression) { save(expression.node()); }

void describe(Loader& load, Expression& expression) {
  SavedNode content;
  load(content);
  if (const auto* inner = std::get_if<InnerCondition>(&content))
    content = ColumnCondition(inner->condition);
  if (const auto* constant = std::get_if<Constant>(&content)) {
    expression = expression_of(*constant);
  } else if (auto* test = std::get_if<ColumnCondition>(&content)) {
    load.require(!test->column.empty());
    expression = expression_of(std::move(*test));
  } else if (std::get<Connective>(content) == Connective::negation) {
    load(expression);
    expression = !expression;
  } else {
    std::vector<Expression> chain;
    load(chain);
    load.require(!chain.empty());
    const bool all = std::get<Connective>(content) == Connective::conjunction;
    expression = chain.front();
    for (const Expression& next : std::span(chain).subspan(1)) {
      expression = all ? expression && next : expression || next;
    }
  }
}

void describe(auto& archive, RowRange& range) { archive(range.begin, range.end); }

}  // namespace marquet

namespace marquet::splits {

template <typename Archive>
void describe(Archive& archive, SharedRead& read) {
  ReadOptions& options = read.options;
  std::vector<std::pair<std::int32_t, std::vector<std::string>>> names(
      read.mapping.name_mapping.begin(), read.mapping.name_mapping.end());
  std::optional<std::int64_t> timeout;
  if (options.timeout) timeout = options.timeout->count();
  archive(read.schema, read.mapping.by_field_id, names);
  archive(options.columns.items, options.where, options.strings, options.validate_utf8,
          options.batch_rows, options.read_ahead_bytes, timeout, options.explain);
  if constexpr (Archive::loads) {
    read.mapping.name_mapping.insert(names.begin(), names.end());
    if (timeout) options.timeout.emplace(*timeout);
  }
}

void describe(auto& archive, Size& size) { archive(size.rows, size.bytes); }

template <typename Archive>
void describe(Archive& archive, Part& part) {
  archive(part.location, part.name, part.metadata, part.int96_unit, part.row_groups, part.rows,
          part.constants, part.deleted_rows);
  if constexpr (Archive::loads) {
    const auto is_range = [](RowRange range) {
      return range.begin >= 0 && range.end >= range.begin;
    };
    archive.require(part.int96_unit <= TimeUnit::nano &&
                    std::ranges::is_sorted(part.deleted_rows) &&
                    std::ranges::all_of(part.rows, is_range));
  }
}

namespace {

constexpr std::string_view magic = "MQSP";
constexpr std::uint8_t format = 1;
constexpr std::size_t header_bytes = magic.size() + 1;
constexpr std::size_t checksum_bytes = 4;

ByteSpan body_of(const Buffer& saved) {
  return saved.span().first(saved.size() - checksum_bytes).subspan(header_bytes);
}

}  // namespace

Buffer save_shared(const SharedRead& read) {
  BufferBuilder bytes;
  Saver{bytes}(read);
  return bytes.finish();
}

Buffer save_split(Size size, const Buffer& shared, std::span<const Part> parts,
                  const ReadOptions& options, const Dataset::State& dataset) {
  BufferBuilder bytes;
  bytes.append(magic);
  bytes.append_value(format);
  Saver save(bytes);
  save(size);
  bytes.append(shared.span());
  save(parts.size());
  for (const Part& part : parts) save(part);
  const bool last = dataset.options.by_stored_name;
  const bool third = last || options.variants != Variants::stored;
  const bool second = third || dataset.constants_win;
  if (second || options.batch_multiple != 1) save(options.batch_multiple);
  if (second) save(dataset.constants_win);
  if (third) save(options.variants);
  if (last) save(last);
  bytes.append_value(crc32(bytes.span()));
  return Buffer::copy_of(bytes.span());
}

void check_split(const Buffer& saved) {
  const ByteSpan bytes = saved.span();
  if (bytes.size() < header_bytes + checksum_bytes || !saved.text().starts_with(magic)) {
    fail(ErrorKind::invalid_argument, "the bytes given are not a split that marquet saved");
  }
  if (bytes[magic.size()] != format) {
    fail(ErrorKind::unsupported, "the split is in format {}, and only {} is supported",
         bytes[magic.size()], format);
  }
  if (crc32(bytes.first(bytes.size() - checksum_bytes)) !=
      load<std::uint32_t>(bytes.last(checksum_bytes).data())) {
    fail(ErrorKind::corrupt, "the split is damaged or cut short");
  }
}

Size load_size(const Buffer& saved) {
  Size size;
  Loader(body_of(saved), "the split")(size);
  return size;
}

SplitContents load_split(const Buffer& saved) {
  SplitContents contents;
  Loader load(body_of(saved), "the split");
  load(contents.size, contents.read, contents.parts);
  if (!load.at_end()) load(contents.read.options.batch_multiple);
  if (!load.at_end()) load(contents.constants_win);
  if (!load.at_end()) load(contents.read.options.variants);
  if (!load.at_end()) load(contents.read.mapping.by_stored_name);
  return contents;
}

}  // namespace marquet::splits
