#include "classes.hpp"
#include "marquet/version.hpp"

extern "C" [[gnu::visibility("default")]] void Init_native() {
  using namespace marquet::ruby;
  const VALUE native = rb_define_module_under(rb_define_module("Parquet"), "Native");
  const std::string_view version = marquet::version();
  rb_define_const(native, "VERSION",
                  rb_obj_freeze(rb_utf8_str_new(version.data(), std::ssize(version))));
  define_cache(native);
  define_handle(native);
  define_key_index(native);
  define_metadata(native);
  define_writer(native);
}
