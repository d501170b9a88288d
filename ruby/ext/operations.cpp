// Whole jobs: `convert`, writing a folder, and `verify`.

#include "classes.hpp"
#include "feed.hpp"
#include "from_ruby.hpp"
#include "marquet/verify.hpp"
#include "storage.hpp"

namespace marquet::ruby {
namespace {

VALUE list_of(const std::vector<WrittenFile>& files) {
  const VALUE list = make_array();
  for (const WrittenFile& file : files) {
    push(list, Record()
                   .set_text("location", file.location)
                   .set_number("num_rows", file.num_rows)
                   .set_number("file_bytes", file.file_bytes)
                   .hash());
  }
  return list;
}

VALUE feed_folder(VALUE /*module*/, VALUE target, VALUE given_rows, VALUE layout, VALUE settings) {
  const Location place = locations_of(target).at(0);
  const auto folder = options_of<FolderOptions>(layout, {.notice = tell_user});
  const auto options = options_of<WriteOptions>(settings);
  return start_feed(target, given_rows, [=](BatchReader& rows) -> Reply {
    return [files = write_folder(rows, place, folder, options)] { return list_of(files); };
  });
}

/// The main host is a `Parquet::Location` or a `Parquet::IOSink`. `layout` is nil for one file.
VALUE convert_inputs(VALUE /*module*/, VALUE hosts, VALUE typed_fields, VALUE settings,
                     VALUE layout) {
  const auto options = options_of<ConvertOptions>(
      settings, {.input = {.text = {.schema = schema_of(typed_fields), .notice = tell_user},
                           .open = {.notice = tell_user},
                           .progress = progress_among(hosts)}});
  const std::vector<Input> inputs = inputs_among(hosts);
  const VALUE target = rb_ary_entry(hosts, main_host);
  const std::vector<Location> places =
      NIL_P(call(target, "paths")) ? std::vector<Location>() : locations_of(target);
  if (!NIL_P(layout)) {
    const auto folder = options_of<FolderOptions>(layout, {.notice = tell_user});
    return list_of(run_blocking(
        hosts, [=] { return convert_to_folder(inputs, places.at(0), folder, options); }));
  }
  return wrap_metadata(run_blocking(hosts, [=] {
    return places.empty() ? convert(inputs, make_host_sink(), options)
                          : convert(inputs, places.front(), options);
  }));
}

VALUE place_or_nil(const std::optional<std::size_t>& place) {
  return place ? make_number(static_cast<std::int64_t>(*place)) : Qnil;
}

VALUE verify_file(VALUE /*module*/, VALUE hosts, VALUE settings, VALUE open_options) {
  const auto options = options_of<VerifyOptions>(settings, {.progress = progress_among(hosts)});
  const OpenOptions opening = open_options_of(open_options);
  const Location source = locations_of(rb_ary_entry(hosts, main_host)).at(0);
  const Verification found =
      run_blocking(hosts, [=] { return verify(marquet::open(source, opening), options); });
  const VALUE faults = make_array();
  for (const Fault& fault : found.faults) {
    push(faults, Record()
                     .set("row_group", place_or_nil(fault.row_group))
                     .set("column", place_or_nil(fault.column))
                     .set("page", place_or_nil(fault.page))
                     .set_text("message", fault.message)
                     .hash());
  }
  return Record()
      .set("faults", faults)
      .set("complete", truth(found.complete))
      .set_number("rows", found.rows)
      .set_number("row_groups", found.row_groups)
      .set_number("pages", found.pages)
      .set_number("checksums", found.checksums)
      .set_number("page_indexes", found.page_indexes)
      .set_number("bloom_filters", found.bloom_filters)
      .set_text("summary", found.summary())
      .hash();
}

}  // namespace

void define_operations(VALUE native) {
  define<convert_inputs>(rb_singleton_class(native), "convert");
  define<feed_folder>(rb_singleton_class(native), "write_folder");
  define<verify_file>(rb_singleton_class(native), "verify");
}

}  // namespace marquet::ruby
