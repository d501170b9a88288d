#include "iceberg_values.hpp"

namespace marquet::ruby {
namespace {

VALUE hash_of_properties(const iceberg::Properties& properties) {
  Record record;
  for (const auto& [key, value] : properties) record.set_text(key, value);
  return record.hash();
}

}  // namespace

VALUE to_ruby(const iceberg::Snapshot* snapshot) {
  return snapshot == nullptr ? Qnil : to_ruby(*snapshot);
}

VALUE to_ruby(const iceberg::Snapshot& snapshot) {
  return Record()
      .set_number("id", snapshot.id)
      .set("parent_id", snapshot.parent_id ? make_number(*snapshot.parent_id) : Qnil)
      .set_number("sequence_number", snapshot.sequence_number)
      .set_number("timestamp_ms", snapshot.timestamp_ms)
      .set("summary", hash_of_properties(snapshot.summary))
      .hash();
}

VALUE to_ruby(const iceberg::ChangeReport& report) {
  return Record()
      .set("snapshot", report.snapshot ? to_ruby(*report.snapshot) : Qnil)
      .set_number("rows_inserted", report.rows_inserted)
      .set_number("rows_updated", report.rows_updated)
      .set_number("rows_deleted", report.rows_deleted)
      .hash();
}

VALUE to_ruby(const iceberg::UpkeepReport& report) {
  return Record()
      .set("dry_run", truth(report.dry_run))
      .set_number("files_rewritten", report.files_rewritten)
      .set_number("files_written", report.files_written)
      .set_number("delete_files_dropped", report.delete_files_dropped)
      .set_number("manifests_rewritten", report.manifests_rewritten)
      .set_number("snapshots_expired", report.snapshots_expired)
      .set_number("files_removed", report.files_removed)
      .set_number("orphans_removed", report.orphans_removed)
      .set_number("bytes_removed", report.bytes_removed)
      .set("removed", make_texts(report.removed))
      .set("refs_expired", make_texts(report.refs_expired))
      .set("held_by_refs", make_texts(report.held_by_refs))
      .set("originals", make_texts(report.originals))
      .set("notes", make_texts(report.notes))
      .set_text("summary", to_string(report))
      .hash();
}

VALUE to_ruby(const iceberg::TableFacts& facts) {
  return Record()
      .set("rows", facts.rows ? make_number(static_cast<std::int64_t>(*facts.rows)) : Qnil)
      .set_number("data_files", facts.data_files)
      .set_number("data_bytes", facts.data_bytes)
      .set_number("delete_files", facts.delete_files)
      .set_number("manifests", facts.manifests)
      .set_number("snapshots", facts.snapshots)
      .set("upkeep_due", make_texts(facts.upkeep_due))
      .hash();
}

VALUE to_ruby(const iceberg::Table& table) {
  const iceberg::TableVersion version = table.version();
  const iceberg::TableMetadata& metadata = *version.metadata;
  Record refs;
  for (const auto& [name, id] : metadata.refs) refs.set_number(name, id);
  return Record()
      .set_text("name", to_string(table.name()))
      .set_text("location", metadata.location)
      .set_text("metadata_location", version.metadata_location)
      .set("properties", hash_of_properties(metadata.properties))
      .set("partition_by", make_texts(metadata.default_spec().terms(metadata.current_schema())))
      .set("refs", refs.hash())
      .set("current_snapshot", to_ruby(metadata.current_snapshot()))
      .hash();
}

}  // namespace marquet::ruby
