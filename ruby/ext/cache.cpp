#include "classes.hpp"
#include "marquet/option_values.hpp"
#include "storage.hpp"

namespace marquet::ruby {
namespace {

VALUE create(VALUE /*class*/, VALUE settings) {
  const auto options = options_of<CacheOptions>(settings);
  return WrappedCache::wrap(
      std::make_unique<std::shared_ptr<Cache>>(std::make_shared<Cache>(options)));
}

VALUE stats(VALUE self) {
  const CacheStats now = WrappedCache::get(self)->stats();
  return Record()
      .set_number("hits", now.hits)
      .set_number("misses", now.misses)
      .set_number("evictions", now.evictions)
      .set_number("entries", now.entries)
      .set_number("bytes", now.bytes)
      .hash();
}

VALUE clear(VALUE self) {
  WrappedCache::get(self)->clear();
  return Qnil;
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
}

}  // namespace marquet::ruby
