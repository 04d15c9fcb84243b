// The two streams' readers, on real bytes and on layouts that the simulator does not use.

#include <fstream>
#include <sstream>

#include "core/base/error.h"
#include "core/features/launch/launch_phases.h"
#include "core/wire/columns.h"
#include "core/wire/dtx_framer.h"
#include "tests/unit/frames/rig.h"
#include "tests/unit/support/catch.h"

namespace perfowl::testing {
namespace {

using namespace std::string_literals;
using wire::SignpostFrame;

// The payload of a real capture's one message; empty if the captures are not there.
std::string RealPayload(const std::string& name) {
  std::stringstream bytes;
  bytes << std::ifstream("../shared/captures/go-ios/" + name, std::ios::binary).rdbuf();
  std::vector<wire::Message> messages;
  REQUIRE(wire::Framer().Feed(bytes.str(), messages).ok());
  if (messages.empty()) WARN("skipped: ../shared/captures is not there");
  return messages.empty() ? "" : std::string(messages[0].Parse()->payload());
}

// What a filter kept of some buffers.
struct Kept final : RecordSink {
  Kept(SourceId source, const std::vector<std::string_view>& buffers) {
    const std::unique_ptr<EdgeFilter> filter = FilterOf(source);
    for (const std::string_view buffer : buffers) {
      status.Update(filter->Filter(DataBody(buffer), AppPids::Only(kAppPid), *this));
    }
    filter->Flush(*this);
    counts = filter->Counts();
  }

  void Emit(RecordKind kind, std::string_view payload) override {
    bytes[kind] += kind == trace::kLoss ? "!" : payload;
    trace::SignpostBatch batch;
    if (kind != trace::kSignposts || !batch.Decode(kind, payload)) return;
    frames.insert(frames.end(), batch.frames.begin(), batch.frames.end());
    commits.insert(commits.end(), batch.commits.begin(), batch.commits.end());
  }

  absl::Status status;
  FilterCounts counts;
  std::map<RecordKind, std::string> bytes;
  std::vector<SignpostFrame> frames;
  std::vector<uint64_t> commits;
};

Kept KeepActivity(const std::vector<std::string_view>& buffers) {
  return {sources::kActivityTrace, buffers};
}

// Bytecode, assembled a word at a time.
std::string Op(uint8_t opcode, size_t operand = 0) {
  return {static_cast<char>(operand), static_cast<char>(opcode)};
}

std::string Push(std::string_view bytes) {
  std::string words;
  for (size_t bit = 0; bit < bytes.size() * 8; bit += 14) {
    uint16_t word = bit + 14 >= bytes.size() * 8 ? 0xC000 : 0x8000;
    for (size_t i = bit; i < std::min(bit + 14, bytes.size() * 8); ++i) {
      word |= (bytes[i / 8] >> (7 - i % 8) & 1) << (13 - (i - bit));
    }
    AppendLe(words, word);
  }
  return words;
}

std::string Number(uint64_t value, size_t width = 8) {
  std::string bytes;
  AppendLe(bytes, value);
  bytes.resize(width);
  return Push(bytes);
}

std::string Struct(const std::vector<std::string>& members) {
  std::string code;
  for (const std::string& member : members) code += member;
  return code + Op(0x69, members.size());
}

std::string Table(size_t index, std::string_view name, std::vector<std::string> columns) {
  for (std::string& column : columns) column = Push(column);
  return Op(0x68) + Op(0x68) + Push(name) + Struct(columns) + Op(0x01, index);
}

// Other indexes, another order, and fewer columns than any phone is known to use.
const std::string kOpening =
    Op(0x64, 1) + Table(7, "os-signpost-arg", {"value", "name"}) +
    Table(9, "os-signpost", {"name", "message", "subsystem", "format-string", "new-column"});

struct Field {
  std::string name;  // In its argument row.
  std::string placeholder;
  uint64_t value = 0;
  bool sent = true;
};

std::string Signpost(std::string_view name, const std::vector<Field>& fields, bool message,
                     bool argument_rows, size_t width = 8) {
  std::string format = "100%% sure: ";
  std::vector<std::string> items;
  std::string rows;
  for (const Field& field : fields) {
    format += field.placeholder + " ";
    if (!field.sent) continue;
    items.push_back(Struct({Push("uint64"), Number(field.value, width)}));
    rows += Struct({items.back()}) + Push(field.name) + Op(0x02, 7);
    items.push_back(Struct({Push("narrative-text"), Push(" ")}));
  }
  return Push(std::string(name) + "\0\0"s) + (message ? Struct(items) : Op(0x68)) +
         Push("com.apple.coreanimation") + Push(format) + Op(0x68) + Op(0x02, 9) +
         (argument_rows ? rows : "");
}

std::vector<Field> LifetimeFields() {
  return {{"skip_request", "%{name=skip_request,public}d", 1},
          {"arg1", "%{signpost.description:end_time}llu", 2'000'000},
          {"arg2", "buffer_count=%hhu", 3},
          {"novel", "%{public, name=novel}#x", 77},
          {"prev_frame", "p=%{public, name=prev_frame}llu", 1'600'013},
          {"arg5", "%{public, signpost.description:begin_time}llu", 800'039},
          {"frame_seed", "%{name=frame_seed}#x", 0x166B609},
          {"refresh_interval", "%{name=refresh_interval}llu", 399'987}};
}

TEST_CASE("A frame's fields are bound by name, from the message or the argument rows") {
  const int carrier = GENERATE(1, 2, 3);
  const size_t width = GENERATE(4, 6, 8, 11);
  const std::string row =
      Signpost("FrameLifetime", LifetimeFields(), carrier & 1, carrier & 2, width);
  const SignpostFrame truth{.begin = 800'039,
                            .end = 2'000'000,
                            .previous = 1'600'013,
                            .refresh = 399'987,
                            .seed = 0x166B609,
                            .buffers = 3,
                            .skip_request = true};
  CHECK(KeepActivity({kOpening, row, row}).frames == std::vector{truth, truth});
}

TEST_CASE("A frame that lacks a required field is counted, and nothing is shifted into it") {
  std::vector<Field> fields = LifetimeFields();
  SECTION("no item for the times") { fields[1].sent = fields[5].sent = false; }
  SECTION("an item too few") { fields[2].sent = false; }
  SECTION("no such field") { fields.pop_back(); }
  const Kept kept = KeepActivity({kOpening, Signpost("FrameLifetime", fields, true, true)});
  CHECK(kept.frames.empty());
  CHECK(kept.counts.unknown_shapes.counts().size() == 1);
}

TEST_CASE("A FrameUpdate's previous frame may be absolute or an offset") {
  constexpr uint64_t kBase = uint64_t{1} << 40;
  const auto update = [&](uint64_t base, uint64_t previous) {
    return Signpost(
        "FrameUpdate",
        {{"arg0", "%{signpost.description:begin_time}llu", 0, false},
         {"arg1", "%{signpost.generator:base_mct}llu", base},
         {"args2", "%{name=args2}#llx", uint64_t{9} << 32 | 200'000},
         {"args1", "%{name=args1}#llx", uint64_t{1} << 48 | uint64_t{3} << 44},
         {"FramePrevious", "%{name=FramePrevious,signpost.generator:event}llu", previous},
         {"", "%{name=FrameRender,signpost.generator:begin_end_32b}llu", uint64_t{50} << 32 | 80},
         {"", "%{name=FrameLifetimeInterval}llu", uint64_t{5} << 32 | 600'000}},
        true, false);
  };
  const uint64_t previous = GENERATE_COPY(kBase + 600'000, uint64_t{400'000});
  const Kept kept = KeepActivity({kOpening, update(kBase, 0), update(kBase + 200'000, previous)});
  CHECK(kept.frames.at(1) == SignpostFrame{.begin = kBase + 200'005,
                                           .end = kBase + 800'000,
                                           .previous = kBase + 600'000,
                                           .refresh = 200'000,
                                           .render = 30,
                                           .render_begin = kBase + 200'050,
                                           .display = 1,
                                           .buffers = 3,
                                           .is_update = true});
}

TEST_CASE("A trace that is cut at any byte gives the same frames, and no other app's text") {
  const int ios = GENERATE(15, 18, 26, 27);
  const sim::Timeline timeline = sim::PlayScript({.ios = ios}, {{.ms = 160, .stall_ms = 30}});
  const std::string bytes = sim::EncodeActivityTrace(
      {.ios = ios, .slept = 0, .wide_ids = true, .noise_per_second = 100, .reopen_at_depth = 80},
      timeline);
  const std::string_view all = bytes;
  const Kept whole = KeepActivity({all});
  REQUIRE(whole.frames.size() == timeline.frames.size());
  REQUIRE(whole.commits.size() == timeline.commits.size());
  CHECK(whole.frames.back().end == static_cast<uint64_t>(timeline.frames.back().end));
  CHECK(whole.counts.rejected > 5);
  for (const auto& [kind, kept] : whole.bytes) CHECK(kept.find("owl") == std::string::npos);

  size_t differing = 0;
  std::vector<std::string_view> single_bytes;
  for (size_t cut = 0; cut < all.size(); ++cut) {
    const Kept kept = KeepActivity({all.substr(0, cut), all.substr(cut)});
    differing += kept.frames == whole.frames && kept.commits == whole.commits ? 0 : 1;
    single_bytes.push_back(all.substr(cut, 1));
  }
  CHECK(differing == 0);
  CHECK(KeepActivity(single_bytes).frames == whole.frames);
}

TEST_CASE("Bytecode that cannot be followed, or that is past a limit, is refused") {
  const auto repeated = [](const std::string& code, size_t times) {
    std::string all;
    while (times-- > 0) all += code;
    return all;
  };
  for (const std::string& code :
       {Op(0x33), Op(0x02, 4), Op(0x02, 9), Op(0x65), Op(0x69, 1), Op(0x6A, 1), Op(0x01),
        Number(0) + Op(0x65, 255), Number(5) + Op(0x6B), "\x00\x80"s + Op(0x68),
        repeated(Op(0x68), 70'000), std::string(40 << 20, '\x80'),
        repeated(repeated(Op(0x68), 250) + Op(0x69, 250), 9000)}) {
    CHECK(ReasonOf(KeepActivity({kOpening, code}).status) == "bad-activity-trace");
  }
}

TEST_CASE("A real trace's opening defines four tables and leaves twelve strings") {
  const std::string opening = RealPayload("unknown-d-h-h-message.bin");
  if (opening.empty()) return;
  struct : wire::ActivityMachine::Visitor {
    void OnTable(const wire::TraceTable& table) override {
      seen += table.name + "/" + std::to_string(table.columns.size()) + " ";
    }
    void OnRow(const wire::TraceRow& row) override { seen += row[0].text(); }
    std::string seen;
  } visitor;
  // The depth is checked, then the second string is made a row.
  const std::string probe = Number(12) + Op(0x6B) + Table(4, "t", {"c"}) + Number(2) +
                            Op(0x65, 255) + Op(0x05) + Op(0x02, 4);
  CHECK(wire::ActivityMachine().Feed(opening + probe, visitor).ok());
  CHECK(visitor.seen == "os-log/10 os-log-arg/8 os-signpost/13 os-signpost-arg/10 t/1 Default");
}

struct KernelTrace final : wire::KdebugReader::Visitor {
  explicit KernelTrace(const std::vector<std::string_view>& buffers) {
    wire::KdebugReader reader;
    for (const std::string_view buffer : buffers) reader.Feed(buffer, *this);
  }
  void OnThread(uint64_t, uint32_t, std::string_view) override { ++threads; }
  void OnRecords(std::string_view more) override { records += more; }

  size_t threads = 0;
  std::string records;
};

TEST_CASE("A real kernel trace has 980 threads and 1,966 records") {
  const std::string bytes = RealPayload("instruments-metrics-dtx.bin");
  if (bytes.empty()) return;
  const KernelTrace trace({bytes});
  CHECK(trace.threads == 980);
  CHECK(trace.records.size() == 1966 * 64);
  CHECK(wire::KdebugRecord::IdAt(trace.records.data()) == 0x25000001);
  const FilterCounts counts = Kept(sources::kCoreProfile, {bytes}).counts;
  CHECK(counts.matched + counts.rejected == 1966);

  // Pid 312 runs dyld as xpcproxy and again after exec. The capture has no marker of libSystem's.
  LaunchPhases phases(312);
  for (size_t at = 0; at < trace.records.size(); at += 64) {
    phases.Add(wire::KdebugRecord::At(&trace.records[at]));
  }
  CHECK_FALSE(phases.Phase(0));
  phases.Add({.ticks = 63'188'700'000, .args = {10}, .tid = 9611, .id = 0x2BDC0010});
  CHECK(phases.Phase(0).value().start == 63'188'660'679);
}

TEST_CASE("Bytes of any length go into columns as the format says, and come back") {
  const size_t size = GENERATE(0, 1023, 1024, 3 * 1024 + 80);
  std::string bytes;
  for (size_t i = 0; i < size; ++i) bytes += static_cast<char>(i * i / 7);
  const size_t whole = size - size % 1024;
  std::string expected;
  for (size_t column = 0; column < 64; ++column) {
    for (size_t at = column; at < whole; at += 64) expected += bytes[at];
  }
  expected += bytes.substr(whole);
  std::string columns = "left from before";
  wire::ToColumns(bytes, columns);
  CHECK(columns == expected);
  CHECK(wire::FromColumns(expected) == bytes);
}

TEST_CASE("Kernel records are found after any padding, in either version, cut anywhere") {
  sim::KernelEvents events = sim::BusyEvents(70, kStartTicks, kStartTicks + 1000, 1);
  events.front().time &= ~sim::Ticks{0xFF};  // Skipping zero bytes would lose its first.
  const std::string records(sim::BytesOf(events));
  const auto word = [](auto value) {
    std::string bytes;
    AppendLe(bytes, value);
    return bytes;
  };
  const std::string thread = word(uint64_t{7}) + word(1) + "launchd" + std::string(13, '\0');
  const std::string version2 = word(0x55AA0200) + word(2) + std::string(12, '\0') + word(1) +
                               word(uint64_t{24'000'000}) + std::string(256, 'x') + thread + thread;
  const auto chunk = [&](uint32_t tag, const std::string& body) {
    return word(tag) + word(0) + word(uint64_t{body.size()}) + body +
           std::string(-body.size() % 8, '\0');
  };
  const std::string version3 = word(0x55AA0300) + std::string(12, '\0') + word(125) + word(3) +
                               std::string(32, '\0') + chunk(0x8002, "bplist") +
                               chunk(0x1D00, thread + thread);
  const std::vector<std::string> streams{
      version2 + std::string(32, '\0') + records,
      version2 + std::string(4096 - version2.size(), 'y') + records,
      version3 + chunk(0x1E00, std::string(8, '\0') + records) + chunk(0x8001, "modules")};
  for (const std::string& stream : streams) {
    const std::string bytes = sim::EncodeStackshot(sim::SystemThreads()) + stream;
    const std::string_view all = bytes;
    size_t differing = 0;
    std::vector<std::string_view> single_bytes;
    for (size_t cut = 0; cut < all.size(); ++cut) {
      const KernelTrace trace({all.substr(0, cut), all.substr(cut)});
      differing += trace.records == records && trace.threads == 2 ? 0 : 1;
      single_bytes.push_back(all.substr(cut, 1));
    }
    CHECK(differing == 0);
    CHECK(KernelTrace(single_bytes).records == records);
  }
}

TEST_CASE("Of start and end pairs one is a frame, and losses and other ids are counted") {
  const sim::KernelEvents events{{.time = 1, .id = sim::kPresentedFrame | 1},
                                 {.time = 2, .id = sim::kPresentedFrame | 2},
                                 {.time = 3, .id = 0x31800344},
                                 sim::LostEventsMarker(4),
                                 {.time = 5, .id = 0x01400008}};
  Kept kept(sources::kCoreProfile,
            {sim::EncodeKdebugHeader({}, kStartTicks), sim::BytesOf(events)});
  CHECK(kept.bytes[trace::kPresented] == "\x01\0\0\0\0\0\0\0"s);
  CHECK(kept.bytes[trace::kLoss] == "!");
  CHECK(kept.counts.loss_markers == 1);
  CHECK(kept.counts.top_rejected.counts().at("0x31800344") == 1);
  CHECK(kept.counts.top_rejected.counts().at("0x0140....") == 1);
}

}  // namespace
}  // namespace perfowl::testing
