#include "operations/damage.hpp"

#include <gmock/gmock.h>

#include <cstdlib>
#include <random>

#include "marquet/verify.hpp"

namespace marquet::test {
namespace {

/// Of each sample, for each kind of damage. `MARQUET_DAMAGE_COPIES` asks for a longer run.
std::size_t copies() {
  const char* const text = std::getenv("MARQUET_DAMAGE_COPIES");
  return text == nullptr ? 60 : std::stoul(text);
}

const std::vector<Buffer>& samples() {
  static const std::vector<Buffer> files = sample_files();
  return files;
}

/// The bytes from the first page to the last.
ByteRange pages_of(const Buffer& file) {
  const Metadata metadata = File::open(memory_source(file)).metadata();
  return {4, metadata.byte_range(metadata.row_groups().size() - 1).end() - 4};
}

void corrupt(std::string& bytes, ByteRange within, std::mt19937& random) {
  for (std::size_t left = 1 + random() % 3; left > 0; --left) {
    const std::size_t at = within.offset + random() % within.length;
    const std::size_t run = std::min<std::size_t>(1 + random() % 5, within.end() - at);
    switch (random() % 5) {
      case 0: bytes[at] = static_cast<char>(bytes[at] ^ 1 << random() % 8); break;
      case 1: bytes[at] = static_cast<char>(bytes[at] + 2); break;
      case 2: bytes[at] = static_cast<char>(random()); break;
      case 3: bytes.replace(at, run, run, '\0'); break;
      default: bytes.replace(at, run, run, '\xFF');
    }
  }
}

/// Each step must give a result, or one line that blames the file. Returns whether it was all read.
bool survives(const std::string& bytes) {
  const Outcome outcome = exercise(Buffer::copy_of(as_bytes(bytes)));
  for (const Error& error : outcome.errors) {
    // A filter is an invalid argument where the file has no such column.
    EXPECT_THAT(error.kind(),
                testing::AnyOf(ErrorKind::corrupt, ErrorKind::unsupported,
                               ErrorKind::limit_exceeded, ErrorKind::invalid_argument))
        << error.what();
    EXPECT_THAT(error.what(), testing::Not(testing::HasSubstr("\n")));
  }
  EXPECT_TRUE(outcome.read_whole || !outcome.verified)
      << "verify missed: " << outcome.errors[0].what();
  return outcome.read_whole;
}

/// Returns the share of the copies that could not be read.
double damage_each_sample(const std::function<std::string(const Buffer&, std::mt19937&)>& damaged) {
  std::size_t refused = 0;
  for (std::size_t sample = 0; sample < samples().size(); ++sample) {
    for (std::size_t seed = 0; seed < copies(); ++seed) {
      SCOPED_TRACE(testing::Message() << "sample " << sample << ", seed " << seed);
      std::mt19937 random(seed * samples().size() + sample);
      refused += survives(damaged(samples()[sample], random)) ? 0 : 1;
    }
  }
  return static_cast<double>(refused) / static_cast<double>(samples().size() * copies());
}

TEST(Damage, TheSamplesAreSoundWithAndWithoutTheirChecksums) {
  for (const Buffer& file : samples()) {
    const Verification checked = verify(File::open(memory_source(file)));
    EXPECT_TRUE(checked.ok()) << checked.faults[0].message;
    EXPECT_EQ(checked.checksums, checked.pages);

    const Buffer unchecked = Buffer::from_string(without_checksums(file));
    EXPECT_EQ(verify(File::open(memory_source(unchecked))).checksums, 0);
    const Outcome outcome = exercise(unchecked);
    EXPECT_TRUE(outcome.read_whole && outcome.verified);
  }
}

TEST(Damage, AFileThatIsCutShortIsRefused) {
  EXPECT_EQ(damage_each_sample([](const Buffer& file, std::mt19937& random) {
              return std::string(file.text().substr(0, random() % file.size()));
            }),
            1);
}

TEST(Damage, AFileThatLostBytesFromItsMiddleGivesAnErrorOrRows) {
  EXPECT_GT(damage_each_sample([](const Buffer& file, std::mt19937& random) {
              return without_checksums(file).erase(random() % file.size(), 1 + random() % 40);
            }),
            0.5);
}

TEST(Damage, ChecksumsCatchNearlyAllDamageToPages) {
  EXPECT_GT(damage_each_sample([](const Buffer& file, std::mt19937& random) {
              std::string bytes(file.text());
              corrupt(bytes, pages_of(file), random);
              return bytes;
            }),
            0.9);
}

TEST(Damage, PagesWithoutChecksumsGiveAnErrorOrRows) {
  EXPECT_GT(damage_each_sample([](const Buffer& file, std::mt19937& random) {
              std::string bytes = without_checksums(file);
              corrupt(bytes, pages_of(file), random);
              return bytes;
            }),
            0.3);
}

TEST(Damage, IndexesAndFootersGiveAnErrorOrRows) {
  EXPECT_GT(damage_each_sample([](const Buffer& file, std::mt19937& random) {
              std::string bytes(file.text());
              const std::uint64_t start = pages_of(file).end();
              corrupt(bytes, {start, file.size() - start}, random);
              return bytes;
            }),
            0.2);
}

}  // namespace
}  // namespace marquet::test
