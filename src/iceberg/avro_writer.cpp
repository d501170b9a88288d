#include "base/text.hpp"
#include "iceberg/avro_codec.hpp"
#include "iceberg/avro_container.hpp"
#include "iceberg/avro_datum.hpp"
#include "iceberg/unique.hpp"

namespace marquet::iceberg {
namespace {

constexpr std::size_t block_bytes = std::size_t{64} << 10;

// A block's count, size and sync marker, at their usual lengths.
constexpr std::size_t framing_bytes = avro_sync_bytes + 4;

}  // namespace

struct AvroWriter::State {
  std::unique_ptr<Sink> sink;  // Null once it is closed or given up.
  bool published = false;
  std::string name;
  std::shared_ptr<const AvroType> type;
  AvroCodec codec = AvroCodec::none;
  std::string sync = random_bytes(avro_sync_bytes);
  std::uint64_t written = 0;

  BufferBuilder pending;
  std::size_t pending_records = 0;
  BufferBuilder scratch;

  // The last trial compression of the pending block.
  std::size_t trial_plain = 0;
  std::size_t trial_stored = 0;

  void check_open() const {
    if (sink) return;
    fail(ErrorKind::closed, "{}: the writer {}", name, published ? "is closed" : "was given up");
  }

  template <typename Use>
  void use_sink(const Use& use) {
    try {
      use(*sink);
    } catch (...) {
      sink.reset();
      throw;
    }
  }

  void send(BufferBuilder bytes) {
    bytes.append(sync);
    const std::size_t size = bytes.size();
    use_sink([&](Sink& open) { open.write(bytes.finish()); });
    written += size;
  }

  void flush() {
    if (pending_records == 0) return;
    compress_block(codec, pending.span(), scratch);
    BufferBuilder block;
    block.reserve(scratch.size() + 2 * framing_bytes);
    put_count(block, pending_records);
    put_bytes(block, as_text(scratch.span()));
    send(std::move(block));
    pending.clear();
    pending_records = trial_plain = trial_stored = 0;
  }

  // Tries again only after growth by an eighth, so that asking after each record stays cheap.
  std::uint64_t pending_length() {
    if (pending_records == 0) return 0;
    if (pending.empty()) return framing_bytes;
    if (pending.size() > trial_plain + trial_plain / 8) {
      compress_block(codec, pending.span(), scratch);
      trial_plain = pending.size();
      trial_stored = scratch.size();
    }
    return framing_bytes + std::uint64_t{trial_stored} * pending.size() / trial_plain;
  }
};

AvroWriter::AvroWriter(std::unique_ptr<Sink> sink, const std::string& schema,
                       const Properties& metadata, AvroCodec codec)
    : state_(std::make_unique<State>()) {
  state_->type = parse_avro_schema(schema);
  state_->name = sink->name();
  state_->sink = std::move(sink);
  state_->codec = codec;

  Properties entries = metadata;
  entries["avro.schema"] = schema;
  entries["avro.codec"] = to_string(codec);
  BufferBuilder header;
  header.append(avro_magic);
  put_count(header, entries.size());
  for (const auto& [key, value] : entries) {
    put_bytes(header, key);
    put_bytes(header, value);
  }
  put_count(header, 0);
  state_->send(std::move(header));
}

AvroWriter::AvroWriter(AvroWriter&&) noexcept = default;
AvroWriter& AvroWriter::operator=(AvroWriter&&) noexcept = default;
AvroWriter::~AvroWriter() = default;

void AvroWriter::append(const Datum& record) {
  state_->check_open();
  BufferBuilder encoded;
  put_datum(encoded, record, *state_->type);
  append_encoded(encoded.span());
}

void AvroWriter::append_encoded(ByteSpan record) {
  State& state = *state_;
  state.check_open();
  if (record.size() > max_block_bytes - block_bytes) {
    fail(ErrorKind::limit_exceeded, "{}: a record of {} does not fit in a block", state.name,
         format_bytes(record.size()));
  }
  state.pending.append(record);
  ++state.pending_records;
  if (state.pending.size() >= block_bytes || state.pending_records >= max_empty_records) {
    state.flush();
  }
}

std::uint64_t AvroWriter::length() const {
  return state_->written + (state_->sink ? state_->pending_length() : 0);
}

bool AvroWriter::has_reached(std::uint64_t bytes) {
  State& state = *state_;
  // Nothing is assumed of compression: a block ends once it might reach the length, unless it is
  // too small to matter.
  const std::size_t pending = state.pending.size();
  if (state.sink && state.written + pending >= bytes && pending >= bytes / 40) state.flush();
  return state.written >= bytes;
}

void AvroWriter::close() {
  State& state = *state_;
  if (state.published) return;
  state.check_open();
  state.flush();
  state.use_sink([](Sink& sink) { sink.commit(); });
  state.published = true;
  state.sink.reset();
}

void AvroWriter::abort() noexcept { state_->sink.reset(); }

}  // namespace marquet::iceberg
