// Tells a `TypeInference` which kind each of Ruby's values is.

#include "classes.hpp"
#include "from_ruby.hpp"
#include "marquet/rows.hpp"
#include "to_ruby.hpp"

namespace marquet::ruby {
namespace {

using WrappedInference = Wrapped<TypeInference>;

void note(TypeInference& found, VALUE value);

void note_fields(TypeInference& found, VALUE hash, VALUE declared = Qnil) {
  found.add({TypeId::structure});
  each_item(call(hash, "to_a"), [&](VALUE pair) {
    const VALUE key = rb_ary_entry(pair, 0);
    const VALUE name = SYMBOL_P(key) ? rb_sym2str(key) : key;
    if (!RB_TYPE_P(name, T_STRING)) {
      return found.add_untyped("a Hash with " + class_name_of(key) + " keys");
    }
    if (rb_enc_str_coderange(name) != ENC_CODERANGE_7BIT &&
        (ENCODING_GET(name) != rb_utf8_encindex() ||
         rb_enc_str_coderange(name) == ENC_CODERANGE_BROKEN)) {
      throw Refusal{rb_eEncodingError, "the key " + quote(view_of(name)) + " is not in UTF-8"};
    }
    TypeInference& field = found.field(view_of(name));
    const VALUE type =
        NIL_P(declared) ? Qnil : protect([&] { return rb_hash_lookup(declared, name); });
    if (!NIL_P(type)) field.declare({.type = parse_type(view_of(type))});
    note(field, rb_ary_entry(pair, 1));
  });
}

/// Ruby gives much text that is only ASCII the encoding of bytes, so such a String suits both.
void note_string(TypeInference& found, VALUE string) {
  if (ENCODING_GET(string) != rb_ascii8bit_encindex()) return found.add({TypeId::string});
  if (rb_enc_str_coderange(string) != ENC_CODERANGE_7BIT) return found.add({TypeId::binary});
  found.suggest({.id = TypeId::binary});
}

void note_other(TypeInference& found, VALUE value) {
  const VALUE text = call(rows_module(), "type_of", value);
  if (!NIL_P(text)) {
    const DataType type = parse_type(view_of(text));
    return found.add({type.id, type.unit, !type.timezone.empty(), false, type.scale});
  }
  const VALUE nested = call(rows_module(), "nested", value);
  if (RB_TYPE_P(nested, T_ARRAY) || RB_TYPE_P(nested, T_HASH)) return note(found, nested);
  found.add_untyped(class_name_of(value));
}

void note(TypeInference& found, VALUE value) {
  if (found.is_settled()) return;
  switch (rb_type(value)) {
    case T_NIL: return;
    case T_TRUE:
    case T_FALSE: return found.add({TypeId::boolean});
    case T_FIXNUM:
    case T_BIGNUM: return found.add({TypeId::int64});
    case T_FLOAT: return found.add({TypeId::float64});
    case T_SYMBOL: return found.add({TypeId::string});
    case T_STRING: return note_string(found, value);
    case T_HASH: return note_fields(found, value);
    case T_ARRAY:
      found.add({TypeId::list});
      return each_item(value, [&](VALUE item) { note(found.items(), item); });
    default: return note_other(found, value);
  }
}

VALUE create_inference(VALUE /*class*/, VALUE known_fields) {
  return WrappedInference::wrap(std::make_unique<TypeInference>(schema_of(known_fields)));
}

/// `declared` is nil, or a Hash of the types that the row's class gives to some of its columns.
VALUE add_sample(VALUE self, VALUE row, VALUE declared) {
  note_fields(WrappedInference::get(self), row, declared);
  return Qnil;
}

VALUE inferred_schema(VALUE self) { return to_ruby(WrappedInference::get(self).schema()); }

}  // namespace

void define_inference(VALUE native) {
  WrappedInference::define_class(native, "Inference");
  const VALUE owner = WrappedInference::ruby_class;
  rb_define_const(owner, "SAMPLE_ROWS", SIZET2NUM(TypeInference::sample_rows));
  define<create_inference>(rb_singleton_class(owner), "create");
  define<add_sample>(owner, "add");
  define<inferred_schema>(owner, "schema");
}

}  // namespace marquet::ruby
