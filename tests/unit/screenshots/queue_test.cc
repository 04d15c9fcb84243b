#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <future>
#include <map>

#include "core/base/error.h"
#include "services/screenshots/shot_process.h"
#include "services/screenshots/shot_queue.h"
#include "tests/unit/screenshots/png_file.h"
#include "tests/unit/support/catch.h"

namespace perfowl::screenshots {
namespace {

std::string Daemon() {
  return std::filesystem::canonical(OwnProgram()).parent_path() / "../bin/perfowld";
}

struct Rack {
  int heics = 0;
  int jpegs = 0;
  int late = 0;  // Seconds by which pictures took more than the two that a source allows.
};

// Ten minutes of phones whose beats all fall together, on two encoders. A JPEG takes a sixth as
// long as a HEIC.
Rack Simulate(int phones, Duration heic) {
  Rack rack;
  ShotPace pace;
  std::array<SteadyTime, 2> free{};
  std::multimap<SteadyTime, Duration> unfinished;  // Each HEIC's end, and its wait.
  for (int i = 0; i < 600 * phones; ++i) {
    const SteadyTime added(i / phones * 1s);
    SteadyTime& encoder = *std::ranges::min_element(free);
    const SteadyTime began = std::max(added, encoder);
    while (!unfinished.empty() && unfinished.begin()->first <= began) {
      const auto finished = unfinished.extract(unfinished.begin());
      pace.NoteHeic(finished.key(), finished.mapped(), heic);
    }
    const bool is_heic = pace.HasTimeForHeic(began, began - added);
    encoder = began + (is_heic ? heic : heic / 6);
    if (is_heic) unfinished.emplace(encoder, began - added);
    ++(is_heic ? rack.heics : rack.jpegs);
    rack.late += std::max<int>(0, (encoder - added) / 1s - 1);
  }
  return rack;
}

}  // namespace

TEST_CASE("The encoding process is replaced after its share of pictures, a crash or a hang") {
  ShotProcess encoder(Daemon(), 3);
  const auto make = [&](const std::string& png, Duration limit = 60s) {
    return encoder.Make(png, ShotFormat::kJpeg, Deadline::In(limit));
  };
  const std::string png = Png().File();
  const Shot expected = MakeShot(png, ShotFormat::kJpeg).value();
  const Shot shot = make(png).value();
  CHECK((shot.file == expected.file && shot.preview == expected.preview));
  const pid_t first = encoder.process()->pid();

  SECTION("its share") {
    CHECK(CauseOf(make("no PNG").status()) ==
          CauseOf(MakeShot("no PNG", ShotFormat::kJpeg).status()));
    CHECK(encoder.process()->pid() == first);
    CHECK(make(png).ok());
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

#ifdef __linux__
TEST_CASE("A HEIC gives way to other work, and the JPEG that stands in for it does not") {
  ShotProcess encoder(Daemon(), std::numeric_limits<int>::max());
  const std::string png = Png{400, 800}.File();
  const Deadline deadline = Deadline::In(120s);
  REQUIRE(encoder.Make(png, ShotFormat::kJpeg, deadline).ok());
  const std::string threads = "/proc/" + std::to_string(encoder.process()->pid()) + "/task";
  const int own = getpriority(PRIO_PROCESS, 0);

  const auto is_seen_to_give_way = [&](ShotFormat format) {
    auto shot = std::async(std::launch::async, [&] { return encoder.Make(png, format, deadline); });
    bool seen = false;
    while (shot.wait_for(1ms) != std::future_status::ready) {
      for (const auto& thread : std::filesystem::directory_iterator(threads)) {
        seen |= getpriority(PRIO_PROCESS, std::stoi(thread.path().filename())) > own;
      }
    }
    REQUIRE(shot.get().ok());
    return seen;
  };
  // A busy machine can make a whole picture between two looks.
  for (int i = 0; i < 10; ++i) CHECK(!is_seen_to_give_way(ShotFormat::kJpeg));
  while (SavedShotFormat() == ShotFormat::kHeic && !is_seen_to_give_way(ShotFormat::kHeic)) {
  }
  CHECK(getpriority(PRIO_PROCESS, encoder.process()->pid()) == own);
}
#endif

TEST_CASE("Pictures are HEICs while the encoders keep up, and JPEGs before a second is lost") {
  for (const int phones : {1, 4, 6}) CHECK(Simulate(phones, 230ms).jpegs == 0);
  for (const int phones : {10, 16, 32}) {
    const Rack rack = Simulate(phones, 230ms);
    CHECK((rack.jpegs > rack.heics && rack.late == 0));
  }
  // A machine that is busy with other work.
  const Rack busy = Simulate(1, 3s);
  CHECK((busy.heics > 1 && busy.late < 600 / 10));
}

TEST_CASE("The queue serves pictures in turn, and each caller gets its own") {
  const size_t processes = GENERATE(1, 3);
  ShotQueue queue(Daemon(), processes);
  std::vector<std::shared_ptr<ShotQueue::Job>> jobs;
  const auto png = [](uint32_t i) { return Png{20 + 2 * i, 40}.File(); };
  for (uint32_t i = 0; i < 12; ++i) {
    jobs.push_back(queue.Add(png(i), ShotFormat::kJpeg));
    queue.Add("let go of at once", ShotFormat::kJpeg);
  }
  REQUIRE(queue.Wait(*jobs.back(), Deadline::In(60s)) != nullptr);
  for (uint32_t i = 0; i < jobs.size(); ++i) {
    const auto* result = queue.Wait(*jobs[i], Deadline::In(processes == 1 ? 0s : 60s));
    REQUIRE(result != nullptr);
    CHECK(result->shot.value().file == MakeShot(png(i), ShotFormat::kJpeg)->file);
  }
}

}  // namespace perfowl::screenshots
