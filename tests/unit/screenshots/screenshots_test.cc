#include <zlib.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <random>

#include "core/base/error.h"
#include "services/screenshots/codecs.h"
#include "services/screenshots/session_screenshots.h"
#include "services/screenshots/shot_process.h"
#include "tests/unit/support/catch.h"

namespace perfowl::screenshots {
namespace {

using Rgb = std::array<int, 3>;

// The picture's quarters, from the top left.
constexpr Rgb kQuarters[] = {{200, 60, 40}, {255, 255, 255}, {0, 0, 0}, {0, 122, 255}};

std::string BigEndian(uint32_t number) {
  return {static_cast<char>(number >> 24), static_cast<char>(number >> 16),
          static_cast<char>(number >> 8), static_cast<char>(number)};
}

std::string Chunk(const std::string& type, const std::string& data) {
  const std::string body = type + data;
  return BigEndian(data.size()) + body +
         BigEndian(crc32(0, reinterpret_cast<const Bytef*>(body.data()), body.size()));
}

std::string Deflate(const std::string& plain, int level) {
  uLongf size = compressBound(plain.size());
  std::string packed(size, 0);
  compress2(reinterpret_cast<Bytef*>(packed.data()), &size,
            reinterpret_cast<const Bytef*>(plain.data()), plain.size(), level);
  return packed.substr(0, size);
}

struct Png {
  uint32_t width = 120;
  uint32_t height = 200;
  bool alpha = false;
  bool deep = false;
  std::string other_chunks;

  std::string Rows() const {
    std::string rows;
    for (uint32_t y = 0; y < height; ++y) {
      rows += '\0';
      for (uint32_t x = 0; x < width; ++x) {
        const Rgb& colour = kQuarters[2 * y / height * 2 + 2 * x / width];
        for (const int level : colour) rows.append(deep ? 2 : 1, static_cast<char>(level));
        if (alpha) rows.append(deep ? 2 : 1, '\xFF');
      }
    }
    return rows;
  }

  std::string Around(const std::string& data_chunks) const {
    const std::string kind{static_cast<char>(deep ? 16 : 8), static_cast<char>(alpha ? 6 : 2), 0, 0,
                           0};
    return "\x89PNG\r\n\x1a\n" + Chunk("IHDR", BigEndian(width) + BigEndian(height) + kind) +
           other_chunks + data_chunks + Chunk("IEND", "");
  }

  std::string File() const { return Around(Chunk("IDAT", Deflate(Rows(), 1))); }
};

// How far the middle of a quarter is from `colour`.
int Distance(const Raster& raster, size_t quarter, const Rgb& colour) {
  const size_t x = raster.width * (1 + quarter % 2 * 2) / 4;
  const size_t y = raster.height * (1 + quarter / 2 * 2) / 4;
  int worst = 0;
  for (size_t i = 0; i < 3; ++i) {
    worst = std::max(worst, std::abs(raster.rgb.get()[3 * (y * raster.width + x) + i] - colour[i]));
  }
  return worst;
}

void CheckPicture(const std::string& jpeg, uint32_t width, uint32_t height) {
  const Raster raster = DecodeJpeg(jpeg).value();
  CHECK((raster.width == width && raster.height == height));
  for (size_t i = 0; i < 4; ++i) CHECK(Distance(raster, i, kQuarters[i]) <= 8);
}

ShotFormat EachFormat() { return GENERATE(SavedShotFormat(), ShotFormat::kJpeg); }

}  // namespace

TEST_CASE("A screenshot is saved at 1,800 pixels and previewed at 900, in its own colours") {
  const ShotFormat format = EachFormat();
  const Shot shot = MakeShot(Png{1179, 2556}.File(), format, "").value();
  CHECK((shot.file.substr(4, 8) == "ftypheic") == (format == ShotFormat::kHeic));
  CheckPicture(shot.preview, 416, 900);
  CheckPicture(ToJpeg(shot.file, true).value(), 830, 1800);
  CheckPicture(ToJpeg(shot.file, false).value(), 416, 900);
  const absl::Status cut = ToJpeg(shot.file.substr(0, shot.file.size() / 2), false).status();
  CHECK((ReasonOf(cut) == "bad-picture" && !RemedyOf(cut).empty()));
}

TEST_CASE("Any depth and shape is accepted, and a colour profile is kept") {
  const ShotFormat format = EachFormat();
  for (const Png& png :
       {Png{200, 120, true}, Png{120, 200, false, true}, Png{64, 64, true, true}}) {
    CheckPicture(ToJpeg(MakeShot(png.File(), format, "")->file, true).value(), png.width,
                 png.height);
  }
  for (const Png& png : {Png{1, 1}, Png{4096, 1}, Png{3, 77}}) {
    CHECK(ToJpeg(MakeShot(png.File(), format, "").value().file, true).ok());
  }

  const std::string profile(536, 'p');
  const Png tagged{.other_chunks = Chunk("iCCP", std::string("P3\0\0", 4) + Deflate(profile, 6))};
  const Shot shot = MakeShot(tagged.File(), format, "").value();
  CHECK(DecodeJpeg(shot.preview)->profile == profile);
  CHECK(DecodeJpeg(ToJpeg(shot.file, false).value())->profile == profile);

  // Display P3's (200, 60, 40) is sRGB's (217, 42, 23), by the matrices of CSS Color 4.
  const Png bare{.other_chunks = Chunk("cICP", std::string("\x0c\x0d\0\1", 4))};
  CHECK(Distance(DecodeJpeg(MakeShot(bare.File(), format, "")->preview).value(), 0,
                 {217, 42, 23}) <= 4);
}

TEST_CASE("A PNG is used only if all of it is sound") {
  const Png png;
  const std::string whole = png.File();
  size_t accepted = 0;
  std::mt19937 random(1);
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string flipped = whole;
    flipped[at] = static_cast<char>(flipped[at] ^ 1 << random() % 8);
    accepted += DecodePng(whole.substr(0, at)).ok() + DecodePng(flipped).ok();
  }
  CHECK(accepted == 0);

  // Whole rows change places, in chunks whose own checksums are right.
  const std::string stored = Deflate(png.Rows(), 0);
  const size_t piece = 50 * (1 + 3 * png.width);
  const auto chunks = [&](std::initializer_list<size_t> order) {
    std::string data = Chunk("IDAT", stored.substr(0, 7));
    for (const size_t i : order) data += Chunk("IDAT", stored.substr(7 + i * piece, piece));
    return data + Chunk("IDAT", stored.substr(7 + 3 * piece));
  };
  CHECK(DecodePng(png.Around(chunks({0, 1, 2}))).ok());
  CHECK(!DecodePng(png.Around(chunks({2, 1, 0}))).ok());

  const std::string few_rows = Chunk("IDAT", Deflate(Png{120, 100}.Rows(), 1));
  const std::string bomb =
      Chunk("zTXt", std::string("k\0\0", 3) + Deflate(std::string(9 << 20, 'a'), 1));
  for (const std::string& bad :
       {whole + "x", png.Around(few_rows), png.Around(""), Png{60'000, 60'000}.Around(few_rows),
        Png{0, 200}.Around(few_rows), Png{4097, 1}.File(), Png{.other_chunks = bomb}.File(),
        std::string("MM\0*", 4)}) {
    CHECK(ReasonOf(DecodePng(bad).status()) == "bad-picture");
  }
}

TEST_CASE("Equal pixels are not encoded again, whatever else is in their file") {
  const Shot first = MakeShot(Png().File(), ShotFormat::kJpeg, "").value();
  const Png dated{.other_chunks = Chunk("tEXt", std::string("Time\0now", 8))};
  const Shot unchanged = MakeShot(dated.File(), ShotFormat::kJpeg, first.fingerprint).value();
  const Shot changed =
      MakeShot(Png{120, 202}.File(), ShotFormat::kPreviewOnly, first.fingerprint).value();
  CHECK((unchanged.file.empty() && unchanged.preview.empty()));
  CHECK((changed.file.empty() && !changed.preview.empty()));
}

TEST_CASE("The encoding process is replaced after its share of pictures, a crash or a hang") {
  const auto daemon = std::filesystem::canonical(OwnProgram()).parent_path() / "../bin/perfowld";
  ShotProcess encoder(daemon, 3);
  const auto make = [&](const std::string& png, Duration limit = 60s) {
    return encoder.Make(png, ShotFormat::kJpeg, "", Deadline::In(limit));
  };
  const std::string png = Png().File();
  const Shot expected = MakeShot(png, ShotFormat::kJpeg, "").value();
  const Shot shot = make(png).value();
  CHECK((shot.file == expected.file && shot.preview == expected.preview));
  const pid_t first = encoder.process()->pid();

  SECTION("its share") {
    CHECK(CauseOf(make("no PNG").status()) ==
          CauseOf(MakeShot("no PNG", ShotFormat::kJpeg, "").status()));
    CHECK(encoder.process()->pid() == first);
    CHECK(encoder.Make(png, ShotFormat::kJpeg, shot.fingerprint, Deadline::In(60s))->file.empty());
  }
  SECTION("a crash") {
    kill(first, SIGKILL);
    CHECK(CauseOf(make(png).status()) == "The picture was not encoded: its process ended.");
  }
  SECTION("a hang") {
    kill(first, SIGSTOP);
    CHECK(CauseOf(make(png, 1ms).status()) == "The picture was not encoded: it took too long.");
  }
  CHECK(kill(first, 0) != 0);
  CHECK(make(png).value().file == expected.file);
}

TEST_CASE("Previews are bounded in number and in bytes, and the oldest go first") {
  const ScreenshotMode mode = GENERATE(ScreenshotMode::kSave, ScreenshotMode::kPreview);
  size_t saves = 0;
  SessionScreenshots shots(mode, [&](SessionTime, const auto&, const auto&) { ++saves; });
  CHECK(!shots.Nearest(std::nullopt));
  const auto at = [](double seconds) { return SessionTime(FromSeconds(seconds)); };
  for (int i = 0; i < 100; ++i) {
    shots.Add(at(i), {.preview = std::string(1 << 20, static_cast<char>(i))});
  }
  const bool saving = mode == ScreenshotMode::kSave;
  CHECK(shots.Times().front() == at(saving ? 40 : 4));
  CHECK(shots.Nearest(at(50.4))->jpeg[0] == 50);
  CHECK(shots.Nearest(at(50.6))->jpeg[0] == 51);
  CHECK(shots.Nearest(at(1)).has_value() == (mode == ScreenshotMode::kPreview));

  for (int i = 100; i < 4000; ++i) shots.Add(at(i), {});
  CHECK(shots.Times().size() == (saving ? 60U : 3600U));
  CHECK(shots.Times().back() == at(3999));
  CHECK(shots.Nearest(std::nullopt)->jpeg[0] == 99);
  CHECK(saves == (mode == ScreenshotMode::kSave ? 4000 : 0));
}

}  // namespace perfowl::screenshots
