#pragma once

#include <ruby.h>
#include <ruby/encoding.h>

// Ruby redefines these, which breaks `std::memcpy` and the like in later headers.
#undef memcpy
#undef snprintf
#undef vsnprintf

#include <array>
#include <exception>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "marquet/call.hpp"
#include "marquet/error.hpp"

// Where Ruby's jumps and C++'s exceptions meet. Neither may cross the other's frames: `protect`
// turns a jump into an exception, and a method from `define` turns it back once C++ has unwound.
namespace marquet::ruby {

/// A `raise`, `throw` or `Thread#kill` that is under way. No Ruby code may run until it resumes.
struct Jump {
  int state;
};

/// A failure to be raised as one of Ruby's own classes.
struct Refusal {
  VALUE exception_class;
  std::string message;
};

/// Runs `work`, which may call Ruby freely as long as its own frames hold nothing with a
/// destructor.
template <typename Work>
VALUE protect(Work&& work) {
  struct Context {
    Work& work;
    std::exception_ptr error;
  } context{work, nullptr};
  const auto run = [](VALUE address) -> VALUE {
    Context& running = *reinterpret_cast<Context*>(address);
    try {
      return running.work();
    } catch (...) {
      running.error = std::current_exception();
      return Qnil;
    }
  };
  int state = 0;
  const VALUE result = rb_protect(run, reinterpret_cast<VALUE>(&context), &state);
  if (state != 0) throw Jump{state};
  if (context.error) std::rethrow_exception(context.error);
  return result;
}

template <typename... Values>
VALUE call(VALUE receiver, const char* method, Values... values) {
  const std::array<VALUE, sizeof...(values)> arguments{values...};
  return protect([&] {
    return rb_funcallv(receiver, rb_intern(method), sizeof...(values), arguments.data());
  });
}

/// Lets other threads run, and throws a `Jump` if one has interrupted this one.
void check_interrupts();

/// The bytes of a String, valid until Ruby code next runs.
std::string_view view_of(VALUE string);
std::int64_t integer_of(VALUE integer);

/// Calls `visit(item)` for each item of an Array, which may change meanwhile.
template <typename Visit>
void each_item(VALUE array, const Visit& visit) {
  if (!RB_TYPE_P(array, T_ARRAY)) throw Refusal{rb_eTypeError, "expected an Array"};
  for (long index = 0; index < RARRAY_LEN(array); ++index) visit(RARRAY_AREF(array, index));
}

std::string class_name_of(VALUE object);

std::vector<std::string> texts_of(VALUE array);

/// The value of a Symbol in a Hash, or nil.
VALUE option(VALUE options, const char* name);

// These do not jump.
VALUE make_text(std::string_view text);
VALUE make_binary(std::string_view bytes);
VALUE make_array();
void push(VALUE array, VALUE item);
VALUE make_number(std::int64_t number);
VALUE make_texts(std::span<const std::string> texts);
inline VALUE truth(bool value) { return value ? Qtrue : Qfalse; }

/// A Hash with String keys.
class Record {
 public:
  Record();
  Record& set(std::string_view key, VALUE value);
  Record& set_text(std::string_view key, std::string_view text);
  Record& set_number(std::string_view key, std::integral auto number) {
    return set(key, protect([&] { return LL2NUM(static_cast<long long>(number)); }));
  }
  VALUE hash() const { return hash_; }

 private:
  VALUE hash_;
};

VALUE to_ruby(const Stats& stats);

/// A class that stays where it is, such as `Date`.
VALUE pinned_class(const char* name);

/// The C++ object behind a Ruby one. What was made before a `fork` is left alone in the child,
/// where its threads are gone and its connections and files are the parent's.
template <typename T>
class Wrapped {
 public:
  static inline VALUE ruby_class = Qnil;

  static void define_class(VALUE module, const char* name) {
    ruby_class = rb_define_class_under(module, name, rb_cObject);
    rb_gc_register_mark_object(ruby_class);
    rb_undef_alloc_func(ruby_class);
  }

  static VALUE wrap(std::unique_ptr<T> object) {
    const VALUE self =
        protect([] { return rb_data_typed_object_wrap(ruby_class, nullptr, &type); });
    RTYPEDDATA_DATA(self) = new Held{std::move(object), process_generation()};
    return self;
  }

  static T& get(VALUE self) {
    if (!rb_typeddata_is_kind_of(self, &type)) {
      throw Refusal{rb_eTypeError, "unexpected " + class_name_of(self)};
    }
    return *held(self).object;
  }

  static bool is_inherited(VALUE self) { return held(self).generation != process_generation(); }

 private:
  struct Held {
    std::unique_ptr<T> object;
    std::uint64_t generation;
  };

  static Held& held(VALUE self) { return *static_cast<Held*>(RTYPEDDATA_DATA(self)); }

  static void free(void* data) {
    auto* gone = static_cast<Held*>(data);
    if (gone->generation == process_generation()) delete gone;
  }

  static inline const rb_data_type_t type{.wrap_struct_name = "marquet",
                                          .function = {.dfree = free},
                                          .flags = RUBY_TYPED_FREE_IMMEDIATELY};
};

/// What a method ends with if it fails: a jump to resume, or else an exception.
struct Failure {
  int state = 0;
  VALUE exception = Qnil;

  /// Call it inside a `catch` block.
  static Failure current() noexcept;
};

template <auto function>
struct Method;

template <typename... Values, VALUE (*function)(VALUE, Values...)>
struct Method<function> {
  static constexpr int arity = sizeof...(Values);

  static VALUE enter(VALUE self, Values... values) {
    Failure failure;
    try {
      const VALUE result = function(self, values...);
      RB_GC_GUARD(self);
      return result;
    } catch (...) {
      failure = Failure::current();
    }
    if (failure.state != 0) rb_jump_tag(failure.state);
    rb_exc_raise(failure.exception);
  }
};

template <auto function>
void define(VALUE owner, const char* name) {
  rb_define_method(owner, name, Method<function>::enter, Method<function>::arity);
}

}  // namespace marquet::ruby
