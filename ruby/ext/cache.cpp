#include "classes.hpp"
#include "marquet/option_values.hpp"
#include "storage.hpp"

namespace marquet::ruby {
namespace {

VALUE create(VALUE /*class*/, VALUE settings) {
  const auto options = options_of<CacheOptions>(settings);
  return WrappedCache::wrap(std::make_unique<std::shared_ptr<Cache>>(
      run_blocking(Qnil, [=] { return std::make_shared<Cache>(options); })));
}

VALUE stats(VALUE self) {
  const CacheStats now = WrappedCache::get(self)->stats();
  return Record()
      .set_number("hits", now.hits)
      .set_number("misses", now.misses)
      .set_number("evictions", now.evictions)
      .set_number("entries", now.entries)
      .set_number("bytes", now.bytes)
      .set_number("disk_hits", now.disk_hits)
      .set_number("disk_bytes", now.disk_bytes)
      .hash();
}

VALUE clear(VALUE self) {
  run_blocking(Qnil, [cache = WrappedCache::get(self)] { cache->clear(); });
  return Qnil;
}

VALUE create_meter(VALUE /*class*/) {
  return WrappedMeter::wrap(std::make_unique<std::shared_ptr<Meter>>(std::make_shared<Meter>()));
}

VALUE metrics(VALUE self) {
  const Metrics now = WrappedMeter::get(self)->metrics();
  const VALUE buckets = Record().hash();
  for (std::size_t at = 0; at < now.requests_within.size(); ++at) {
    protect([&] {
      return rb_hash_aset(buckets, DBL2NUM(Metrics::bucket_seconds[at]),
                          ULL2NUM(now.requests_within[at]));
    });
  }
  Record times;
  times.set("buckets", buckets)
      .set("sum", protect([&] { return DBL2NUM(now.request_seconds); }))
      .set_number("count", now.requests_within.back());
  return call(to_ruby(now.totals), "merge", Record().set("request_seconds", times.hash()).hash());
}

VALUE release_memory(VALUE /*module*/) {
  release_unused_memory();
  return Qnil;
}

}  // namespace

void define_cache(VALUE native) {
  define<release_memory>(rb_singleton_class(native), "release_unused_memory");
  WrappedCache::define_class(native, "Cache");
  define<create>(rb_singleton_class(WrappedCache::ruby_class), "create");
  define<stats>(WrappedCache::ruby_class, "stats");
  define<clear>(WrappedCache::ruby_class, "clear");
  WrappedMeter::define_class(native, "Meter");
  define<create_meter>(rb_singleton_class(WrappedMeter::ruby_class), "create");
  define<metrics>(WrappedMeter::ruby_class, "metrics");
}

}  // namespace marquet::ruby
