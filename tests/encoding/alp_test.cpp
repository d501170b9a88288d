#include <gmock/gmock.h>

#include <bit>

#include "encoding/reference.hpp"
#include "support/errors.hpp"

// tests/interop/test_alp.py compares every scale and width with pyarrow.
namespace marquet::test {
namespace {

/// 20 doubles in vectors of 8: 100.25 and up in steps of 1, but for -0 in each second place.
Bytes alp_page() {
  Bytes page{0, 0, 3, 20, 0, 0, 0};
  const auto append = [&](const Bytes& more) { page.insert(page.end(), more.begin(), more.end()); };
  append(to_bytes({12, 12 + 33, 12 + 66}, 4));
  for (std::uint64_t first = 0; first < 20; first += 8) {
    Numbers deltas;
    while (deltas.size() < 8 && first + deltas.size() < 20) deltas.push_back(100 * deltas.size());
    append({2, 0, 1, 0});
    append(to_bytes({10025 + 100 * first}, 8));
    append({10});
    Bytes packed = pack_reference(deltas, 10);
    packed.resize(deltas.size() * 10 / 8);
    append(packed);
    append({1, 0});
    append(to_bytes({std::bit_cast<std::uint64_t>(-0.0)}, 8));
  }
  return page;
}

Bytes alp_values(std::size_t first, std::size_t count) {
  Numbers bits;
  for (std::size_t i = first; i < first + count; ++i) {
    bits.push_back(
        std::bit_cast<std::uint64_t>(i % 8 == 1 ? -0.0 : 100.25 + static_cast<double>(i)));
  }
  return to_bytes(bits, 8);
}

std::string alp_error(const Bytes& page, std::size_t count = 20) {
  const Fenced input(page);
  BufferBuilder out(count * 8);
  return error_of([&] {
    make_fixed_decoder(Encoding::alp, PhysicalType::float64, 8, input.span(), 30)
        ->read(out.data(), count);
  });
}

std::string alp_error_with(std::size_t at, std::uint8_t byte) {
  Bytes page = alp_page();
  page[at] = byte;
  return alp_error(page);
}

TEST(Alp, GivesTheSameValuesHoweverReadsAndSkipsFall) {
  const Fenced input(alp_page());
  for (std::size_t first = 0; first <= 20; ++first) {
    for (std::size_t skipped = 0; first + skipped <= 20; ++skipped) {
      const auto decoder =
          make_fixed_decoder(Encoding::alp, PhysicalType::float64, 8, input.span(), 20);
      const auto read = [&](std::size_t count) {
        const Fenced out(Bytes(count * 8));
        decoder->read(out.data(), count);
        return out.bytes();
      };
      EXPECT_EQ(read(first), alp_values(0, first));
      decoder->skip(skipped);
      EXPECT_EQ(read(20 - first - skipped), alp_values(first + skipped, 20 - first - skipped));
    }
  }
}

TEST(Alp, NamesWhatIsWrongWithAPage) {
  EXPECT_EQ(alp_error({}, 0), "no error");
  EXPECT_EQ(alp_error({}, 1), "corrupt: ALP data ends after 0 values");
  EXPECT_EQ(alp_error(alp_page(), 21), "corrupt: ALP data ends after 20 values");
  EXPECT_EQ(alp_error_with(0, 1), "unsupported: ALP's mode 1 is not supported");
  EXPECT_EQ(alp_error_with(1, 1), "unsupported: ALP's integer encoding 1 is not supported");
  EXPECT_EQ(alp_error_with(2, 2), "corrupt: an ALP vector cannot have 2^2 values");
  EXPECT_EQ(alp_error_with(2, 16), "corrupt: an ALP vector cannot have 2^16 values");
  EXPECT_EQ(alp_error_with(3, 31), "corrupt: ALP data has 31 values, but its page only 30");
  EXPECT_EQ(alp_error_with(7, 11), "corrupt: ALP vector 0 is out of place in its page");
  EXPECT_EQ(alp_error_with(11, 44), "corrupt: ALP vector 0 is cut short");
  EXPECT_EQ(alp_error_with(19, 19), "corrupt: ALP vector 0 has the exponent 19 and the factor 0");
  EXPECT_EQ(alp_error_with(20, 3), "corrupt: ALP vector 0 has the exponent 2 and the factor 3");
  EXPECT_EQ(alp_error_with(21, 9), "corrupt: ALP vector 0 has more exceptions than values");
  EXPECT_EQ(alp_error_with(31, 65), "corrupt: ALP vector 0 has values of 65 bits");
  EXPECT_EQ(alp_error_with(42, 8), "corrupt: ALP vector 0 has an exception past its last value");
}

TEST(Alp, StaysInsideAPageThatIsCutOrHasAnyOneByteChanged) {
  const Bytes page = alp_page();
  for (std::size_t at = 0; at < page.size(); ++at) {
    EXPECT_THAT(alp_error(Bytes(page.data(), page.data() + at)), testing::StartsWith("corrupt: "));
    for (int byte = 0; byte < 256; ++byte) {
      const std::string error = alp_error_with(at, static_cast<std::uint8_t>(byte));
      ASSERT_THAT(error, testing::AnyOf("no error", testing::HasSubstr("ALP")));
    }
  }
}

}  // namespace
}  // namespace marquet::test
