#include "marquet/key_index.hpp"

#include "classes.hpp"
#include "storage.hpp"

namespace marquet::ruby {
namespace {

std::vector<Buffer> distribute_through_host(const std::vector<Buffer>& tasks) {
  std::vector<Buffer> results;
  const auto ask = [&](VALUE distribute) {
    const VALUE given = make_array();
    for (const Buffer& task : tasks) push(given, make_binary(task.text()));
    each_item(call(call(distribute, "call", given), "to_a"),
              [&](VALUE result) { results.push_back(Buffer::copy_of(as_bytes(view_of(result)))); });
  };
  with_host(ask, first_other_host);
  return results;
}

VALUE update_index(VALUE /*module*/, VALUE hosts, VALUE settings, VALUE open_options) {
  const OpenOptions open = open_options_of(open_options);
  const Location source = locations_of(rb_ary_entry(hosts, main_host)).at(0);
  const IndexOptions options = index_options_of(hosts, settings);
  return to_ruby(run_blocking(hosts, [=] { return index(source, options, open); }));
}

VALUE status_of_index(VALUE /*module*/, VALUE input, VALUE open_options) {
  const OpenOptions open = open_options_of(open_options);
  const Location source = locations_of(input).at(0);
  return to_ruby(run_blocking(input, [=] { return index_status(source, open); }));
}

VALUE remove_index(VALUE /*module*/, VALUE input, VALUE open_options) {
  const OpenOptions open = open_options_of(open_options);
  const Location source = locations_of(input).at(0);
  run_blocking(input, [=] { drop_index(source, open); });
  return Qnil;
}

VALUE run_task(VALUE /*module*/, VALUE location, VALUE given) {
  const StorageOptions storage = storage_of(location);
  const Buffer task = Buffer::copy_of(as_bytes(view_of(given)));
  return make_binary(run_blocking(location, [=] { return run_index_task(task, storage); }).text());
}

}  // namespace

IndexOptions index_options_of(VALUE hosts, VALUE settings) {
  auto options = options_of<IndexOptions>(settings, {.progress = progress_among(hosts)});
  if (!NIL_P(rb_ary_entry(hosts, first_other_host))) options.distribute = distribute_through_host;
  return options;
}

VALUE to_ruby(const IndexStatus& status) {
  return Record()
      .set_text("location", status.location)
      .set("keys", make_texts(status.keys))
      .set_number("files", status.files)
      .set_number("files_unindexed", status.files_unindexed)
      .set_number("rows", status.rows)
      .set_number("runs", status.runs)
      .set_number("bytes", status.bytes)
      .hash();
}

void define_key_index(VALUE native) {
  define<update_index>(rb_singleton_class(native), "index");
  define<status_of_index>(rb_singleton_class(native), "index_status");
  define<remove_index>(rb_singleton_class(native), "drop_index");
  define<run_task>(rb_singleton_class(native), "run_index_task");
}

}  // namespace marquet::ruby
