#include "classes.hpp"
#include "marquet/version.hpp"

extern "C" [[gnu::visibility("default")]] void Init_native() {
  using namespace marquet::ruby;
  const VALUE native = rb_define_module_under(rb_define_module("Parquet"), "Native");
  const std::string_view version = marquet::version();
  rb_define_const(native, "VERSION",
                  rb_obj_freeze(rb_utf8_str_new(version.data(), std::ssize(version))));
  for (const auto define_part :
       {define_job, define_cache, define_credentials, define_feed, define_handle, define_iceberg,
        define_inference, define_key_index, define_metadata, define_operations, define_writer}) {
    define_part(native);
  }
}
