#include <algorithm>

#include "marquet/convert.hpp"

// The reader of text waits for a large sample, and then for whole chunks. A line of JSON needs
// neither, so a stream of them is read as many small inputs: the whole lines of each burst.
namespace marquet {
namespace {

/// Bytes that were read already, and then the rest of their stream.
class ResumedStream final : public InputStream {
 public:
  ResumedStream(std::string start, std::shared_ptr<InputStream> rest)
      : start_(std::move(start)), rest_(std::move(rest)) {}

  std::size_t read(std::span<std::uint8_t> out) override {
    if (given_ == start_.size()) return rest_->read(out);
    const std::size_t count = start_.copy(reinterpret_cast<char*>(out.data()), out.size(), given_);
    given_ += count;
    return count;
  }

  std::string name() const override { return rest_->name(); }

 private:
  std::string start_;
  std::size_t given_ = 0;
  std::shared_ptr<InputStream> rest_;
};

using Use = std::function<void(BatchReader&)>;

void by_batches(const std::vector<Input>& inputs, const InputOptions& options, const Use& use) {
  const std::unique_ptr<BatchReader> rows = read_inputs(inputs, options);
  while (std::optional<Batch> batch = rows->next())
    use(*read_batches(rows->schema(), {std::move(*batch)}));
}

void by_bursts(const std::shared_ptr<InputStream>& stream, InputOptions options, const Use& use) {
  std::vector<std::uint8_t> block(1 << 20);
  std::string held;
  const auto read_more = [&] {
    const std::size_t count = stream->read(block);
    held += as_text(std::span(block).first(count));
    return count;
  };
  std::size_t fresh = read_more();
  if (!held.starts_with('{') || options.text.format == TextFormat::csv)
    return by_batches({std::make_shared<ResumedStream>(std::move(held), stream)}, options, use);

  options.text.format = TextFormat::json_lines;
  options.text.notice = nullptr;  // Each burst would repeat them.
  options.progress = nullptr;
  for (; !held.empty() || fresh != 0; fresh = read_more()) {
    if (fresh != 0 && held.find('\n', held.size() - fresh) == held.npos) continue;
    const std::size_t end = fresh == 0 ? held.size() : held.rfind('\n') + 1;
    if (held.find_first_not_of(" \t\r\n") < end) {
      const auto lines = memory_source(Buffer::from_string(held.substr(0, end)), stream->name());
      use(*read_inputs({Location(lines)}, options));
    }
    if (fresh == 0) return;
    held.erase(0, end);
  }
}

}  // namespace

void read_as_rows_come(const std::vector<Input>& inputs, const InputOptions& options,
                       const Use& use) {
  const auto* stream =
      inputs.size() == 1 ? std::get_if<std::shared_ptr<InputStream>>(inputs.data()) : nullptr;
  stream == nullptr ? by_batches(inputs, options, use) : by_bursts(*stream, options, use);
}

}  // namespace marquet
