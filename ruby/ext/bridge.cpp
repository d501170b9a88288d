#include "bridge.hpp"

namespace marquet::ruby {
namespace {

VALUE exception_for(const Error& error) {
  return call(protect([] { return rb_path2class("Parquet::Error"); }), "new",
              make_text(error.what()), make_text(to_string(error.kind())),
              error.retryable() ? Qtrue : Qfalse);
}

VALUE current_exception() {
  try {
    throw;
  } catch (const Jump&) {
    throw;
  } catch (const Refusal& refusal) {
    return call(refusal.exception_class, "new", make_text(refusal.message));
  } catch (...) {
    return exception_for(Error::current());
  }
}

}  // namespace

Failure Failure::current() noexcept {
  try {
    return {.exception = current_exception()};
  } catch (const Jump& jump) {
    return {.state = jump.state};
  }
}

void check_interrupts() {
  protect([] {
    rb_thread_check_ints();
    return Qnil;
  });
}

std::string_view view_of(VALUE string) {
  if (!RB_TYPE_P(string, T_STRING)) {
    throw Refusal{rb_eTypeError, "expected a String, not " + class_name_of(string)};
  }
  return {RSTRING_PTR(string), static_cast<std::size_t>(RSTRING_LEN(string))};
}

std::int64_t integer_of(VALUE integer) {
  std::int64_t number = 0;
  protect([&] {
    number = NUM2LL(integer);
    return Qnil;
  });
  return number;
}

std::string class_name_of(VALUE object) {
  return std::string(view_of(protect([&] { return rb_class_name(rb_obj_class(object)); })));
}

std::vector<std::string> texts_of(VALUE array) {
  std::vector<std::string> texts;
  each_item(array, [&](VALUE item) { texts.emplace_back(view_of(item)); });
  return texts;
}

VALUE option(VALUE options, const char* name) {
  return protect([&] { return rb_hash_lookup(options, ID2SYM(rb_intern(name))); });
}

VALUE make_text(std::string_view text) {
  return protect([&] { return rb_utf8_str_new(text.data(), std::ssize(text)); });
}

VALUE make_binary(std::string_view bytes) {
  return protect([&] { return rb_str_new(bytes.data(), std::ssize(bytes)); });
}

VALUE make_array() { return protect(rb_ary_new); }

void push(VALUE array, VALUE item) {
  protect([&] { return rb_ary_push(array, item); });
}

VALUE make_number(std::int64_t number) {
  return protect([&] { return LL2NUM(number); });
}

VALUE make_texts(std::span<const std::string> texts) {
  const VALUE array = make_array();
  for (const std::string& text : texts) push(array, make_text(text));
  return array;
}

Record::Record() : hash_(protect(rb_hash_new)) {}

Record& Record::set(std::string_view key, VALUE value) {
  protect([&] { return rb_hash_aset(hash_, rb_utf8_str_new(key.data(), std::ssize(key)), value); });
  return *this;
}

Record& Record::set_text(std::string_view key, std::string_view text) {
  return set(key, make_text(text));
}

VALUE to_ruby(const Stats& stats) {
  Record record;
  for (const auto& [name, counter] : Stats::counters()) record.set_number(name, stats.*counter);
  return record.hash();
}

VALUE pinned_class(const char* name) {
  return protect([&] {
    const VALUE found = rb_path2class(name);
    rb_gc_register_mark_object(found);
    return found;
  });
}

}  // namespace marquet::ruby
