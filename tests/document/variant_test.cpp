#include "marquet/variant.hpp"

#include <gmock/gmock.h>

#include <random>

#include "arrow/variant_type.hpp"
#include "document/output.hpp"
#include "marquet/call.hpp"
#include "marquet/error.hpp"

namespace marquet {
namespace {

constexpr std::string_view text =
    R"({"a":[1,2.5,"three",null,{"a":true}],"b":{},"c":123456789012345678901})";

Array encoded() {
  const DataType json{TypeId::json};
  return pick_from_documents(repeat(text, json, 1), json, {}, unshredded_variant());
}

std::string json_of(const Variant& variant) {
  BufferBuilder out;
  append_json(DocumentNode(variant), out);
  return std::string(as_text(out.span()));
}

TEST(Variant, GivesBackTheJsonThatItWasMadeOf) {
  const Array array = encoded();
  const Variant root = Variant::at(array, 0);
  EXPECT_EQ(json_of(root), text);
  EXPECT_EQ(root.name(1), "b");
  EXPECT_EQ(root.member("a")->item(2).scalar(), Value("three"));
  EXPECT_EQ(root.member("c")->type(), DataType::decimal(38, 0));
  EXPECT_FALSE(root.member("d"));
}

TEST(Variant, ThatIsDamagedGivesAnErrorOrValidJson) {
  const Array array = encoded();
  std::mt19937 random(1);
  JsonParser parser;
  int errors = 0;
  for (int trial = 0; trial < 3'000; ++trial) {
    // In vectors of their exact size, where a sanitizer sees a read past the end.
    std::array<std::vector<char>, 2> parts;
    for (std::size_t at = 0; at < 2; ++at) {
      const std::string_view whole = array.children[at].bytes_at(0);
      parts[at].assign(whole.begin(), whole.end() - (trial % 9 == 0 ? random() % whole.size() : 0));
    }
    std::vector<char>& damaged = parts[trial % 4 == 0 ? 0 : 1];
    damaged[random() % damaged.size()] = static_cast<char>(random());
    Result<std::string> json = attempt([&] {
      return json_of({{parts[0].data(), parts[0].size()}, {parts[1].data(), parts[1].size()}});
    });
    if (json.ok()) {
      EXPECT_NO_THROW(parser.parse(json.value())) << json.value();
    } else {
      ++errors;
    }
  }
  EXPECT_GT(errors, 1'000);
}

}  // namespace
}  // namespace marquet
