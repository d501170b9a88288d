#include "base/fail.hpp"
#include "marquet/iceberg/manifest.hpp"

namespace marquet::iceberg {

RollingManifestWriter::RollingManifestWriter(Factory factory, RollingOptions options)
    : factory_(std::move(factory)), options_(options) {
  if (options.target_bytes == 0 || options.target_entries.value_or(1) < 1 ||
      options.target_rows.value_or(1) < 1) {
    fail(ErrorKind::invalid_argument, "a manifest's target size or count must be at least 1");
  }
}

template <typename Write>
void RollingManifestWriter::write_with(std::int64_t rows, const Write& write_entry) {
  check_open();
  try {
    if (!current_) current_ = factory_();
    if (!current_) fail(ErrorKind::invalid_argument, "the factory gave no manifest writer");
    write_entry(*current_);
    entries_ += 1;
    rows_ += rows;
    if ((options_.target_entries && entries_ >= *options_.target_entries) ||
        (options_.target_rows && rows_ >= *options_.target_rows) ||
        current_->has_reached(options_.target_bytes)) {
      close_current();
    }
  } catch (...) {
    abort();
    throw;
  }
}

void RollingManifestWriter::add(const DataFile& file) {
  write_with(file.record_count, [&](ManifestWriter& writer) { writer.add(file); });
}

void RollingManifestWriter::write(const ManifestEntry& entry) {
  write_with(entry.file.record_count, [&](ManifestWriter& writer) { writer.write(entry); });
}

const std::vector<ManifestFile>& RollingManifestWriter::close() {
  if (phase_ == Phase::closed) return manifests_;
  check_open();
  try {
    if (current_) close_current();
  } catch (...) {
    abort();
    throw;
  }
  phase_ = Phase::closed;
  return manifests_;
}

void RollingManifestWriter::abort() noexcept {
  if (phase_ == Phase::open) phase_ = Phase::aborted;
  if (current_) current_->abort();
  current_.reset();
}

void RollingManifestWriter::check_open() const {
  if (phase_ == Phase::open) return;
  fail(ErrorKind::closed, "the rolling manifest writer {}",
       phase_ == Phase::closed ? "is closed" : "was given up");
}

void RollingManifestWriter::close_current() {
  manifests_.push_back(current_->close());
  current_.reset();
  entries_ = rows_ = 0;
}

}  // namespace marquet::iceberg
