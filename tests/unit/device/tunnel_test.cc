#include <sys/socket.h>

#include <array>
#include <csignal>
#include <future>
#include <random>
#include <thread>

#include "core/base/big_endian.h"
#include "core/base/error.h"
#include "services/device/tunnel/own_tunnel.h"
#include "services/device/tunnel/read_pacer.h"
#include "tests/unit/support/catch.h"

#ifdef __linux__
#include "tests/support/kernel_phone.h"
#endif

namespace perfowl {
namespace {

Deadline Patient() { return Deadline::In(60s); }

std::string ReasonOfEnd(Stream& stream) {
  return ReasonOf(ReadExactly(stream, 1, Patient()).status());
}

constexpr char kGrant[] = R"({"serverAddress":"::1","serverRSDPort":1,)"
                          R"("clientParameters":{"address":"::2","mtu":1280}})";

// A tunnel whose phone says only what the test writes.
struct ScriptedTunnel {
  explicit ScriptedTunnel(const std::string& grant = kGrant, std::string reply = "CDTunnel") {
    std::signal(SIGPIPE, SIG_IGN);
    std::array<int, 2> ends{};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
    phone = MakeSocketStream(Descriptor(ends[0]));
    AppendBe(reply, grant.size(), 2);
    WriteAll(*phone, reply + grant, Patient()).IgnoreError();
    const auto note = [shared = failure](const absl::Status& status) { *shared = status; };
    tunnel = device::OpenOwnTunnel(MakeSocketStream(Descriptor(ends[1])), note, Patient());
  }

  std::unique_ptr<Stream> phone;
  std::shared_ptr<absl::Status> failure = std::make_shared<absl::Status>();
  absl::StatusOr<std::shared_ptr<device::Tunnel>> tunnel;
};

// From ::1 to ::2.
std::string Packet(char first_byte, size_t claimed_size, char protocol,
                   const std::string& payload) {
  std::string packet{first_byte, 0, 0, 0};
  AppendBe(packet, claimed_size, 2);
  packet += {protocol, 64};
  for (const char host : {'\1', '\2'}) packet.append(15, '\0').push_back(host);
  return packet + payload;
}

TEST_CASE("A tunnel's handshake must give addresses, a port and an MTU") {
  CHECK(ReasonOf(ScriptedTunnel(kGrant, "CDTunnek").tunnel.status()) == "protocol-error");
  const std::string grants[] = {
      "", "[]", std::string(4000, '['), R"({"serverAddress":1,"clientParameters":[]})",
      R"({"serverAddress":"::1","serverRSDPort":1,"clientParameters":{"address":"::2","mtu":9}})"};
  for (const std::string& grant : grants) {
    CHECK(ReasonOf(ScriptedTunnel(grant).tunnel.status()) == "protocol-error");
  }
}

TEST_CASE("A malformed packet ends its tunnel, after foreign packets were skipped") {
  const std::string header = std::string(12, '\0') + '\x50' + std::string(7, '\0');
  const std::pair<std::string, const char*> cases[] = {
      {Packet(0x45, 0, 6, ""), "not IPv6"},
      {Packet(0x60, 65'000, 6, ""), "exceeds the MTU"},
      {Packet(0x60, 3, 6, "abc"), "wrong length"},
      {Packet(0x60, 20, 6, std::string(20, '\xF0')), "wrong length"},
      {Packet(0x60, 20, 6, header), "checksum"},
  };
  for (const auto& [packet, complaint] : cases) {
    const ScriptedTunnel scripted;
    REQUIRE(WriteAll(*scripted.phone, Packet(0x60, 3, 17, "udp") + packet, Patient()).ok());
    CHECK(ReasonOf(scripted.tunnel.value()->Dial(1, Patient()).status()) == "protocol-error");
    CHECK(!scripted.tunnel.value()->alive());
    CHECK(CauseOf(*scripted.failure).find(complaint) != std::string::npos);
  }
}

TEST_CASE("A dial into a silent tunnel ends at its deadline, or when it is cancelled") {
  const ScriptedTunnel scripted;
  device::Tunnel& tunnel = *scripted.tunnel.value();
  CHECK(ReasonOf(tunnel.Dial(1, Deadline::In(20ms)).status()) == "device-unresponsive");
  const Cancellation cancellation;
  cancellation.Cancel();
  CHECK(absl::IsCancelled(tunnel.Dial(1, Deadline::In(60s, cancellation)).status()));
}

TEST_CASE("Bytes that the phone does not acknowledge are sent again, with nothing else going on") {
  const ScriptedTunnel scripted;
  const auto read = [&](size_t size) {
    return ReadExactly(*scripted.phone, size, Patient()).value();
  };
  read(LoadBe(read(10).substr(8)));  // The handshake.
  const auto next_segment = [&] { return read(LoadBe(read(40).substr(4, 2))); };

  auto dial =
      std::async(std::launch::async, [&] { return scripted.tunnel.value()->Dial(1, Patient()); });
  const std::string syn = next_segment();
  std::string answer = syn.substr(2, 2) + syn.substr(0, 2) + std::string(4, '\0');
  AppendBe(answer, LoadBe(syn.substr(4, 4)) + 1, 4);
  answer += "\x50\x12\xFF\xFF";   // A header of 20 bytes, SYN and ACK, and the window.
  uint64_t sum = 1 + 2 + 20 + 6;  // The addresses, the length and the protocol.
  for (size_t at = 0; at < answer.size(); at += 2) sum += LoadBe(answer.substr(at, 2));
  AppendBe(answer, (0xFFFF - sum % 0xFFFF) << 16, 4);
  REQUIRE(WriteAll(*scripted.phone, Packet(0x60, 20, 6, answer), Patient()).ok());

  const std::unique_ptr<Stream> host = dial.get().value();
  REQUIRE(WriteAll(*host, "stop", Patient()).ok());
  std::string first;
  while (!first.ends_with("stop")) first = next_segment();
  CHECK(next_segment() == first);
}

TEST_CASE("Pacing saves wake-ups, and keeps up with a flood whatever the socket holds") {
  constexpr size_t kPacket = 8000, kRate = 40 << 20;
  const size_t capacity = GENERATE(8'000, 64'000, 200'000);
  device::ReadPacer pacer;
  size_t total = 0, reads = 0;
  const SteadyTime start(1h);
  for (SteadyTime now = start, next = start; now < start + 1s; ++reads) {
    next = std::max<SteadyTime>(next, now + FromSeconds(1.0 * kPacket / kRate));
    const auto count = std::min<size_t>(capacity, ToSeconds(next - now) * kRate);
    total += count;
    now = next;
    next = pacer.Next(count, now);
  }
  CHECK(total > kRate * 0.98);
  if (capacity == 200'000) CHECK(reads < kRate / kPacket / 10);
  CHECK(pacer.Next(100, start + 5s) == start + 5s);
}

#ifdef __linux__

std::string Noise(size_t size, unsigned seed) {
  std::minstd_rand random(seed);
  std::string bytes(size, '\0');
  for (char* byte = bytes.data(); size-- > 0;) *byte++ = static_cast<char>(random() >> 8);
  return bytes;
}

bool Carries(Stream& from, Stream& to, const std::string& bytes) {
  std::thread writer([&] { WriteAll(from, bytes, Patient()).IgnoreError(); });
  const absl::StatusOr<std::string> received = ReadExactly(to, bytes.size(), Patient());
  writer.join();
  return received.ok() && *received == bytes;
}

struct Connection {
  Connection(KernelPhone& kernel, device::Tunnel& tunnel)
      : host(tunnel.Dial(KernelPhone::kPort, Patient()).value()), phone(kernel.Accept()) {}

  std::unique_ptr<Stream> host;
  std::unique_ptr<Stream> phone;
};

TEST_CASE("The tunnel carries bytes to and from the kernel's TCP") {
  const auto options = GENERATE(KernelPhone::Options{}, KernelPhone::Options{.mtu = 1280},
                                KernelPhone::Options{.round_trip = 2ms, .lose_every = 97});
  const auto kernel = KernelPhone::Create(options);
  if (!kernel) {
    WARN("skipped: " << KernelPhone::kNotAllowed);
    return;
  }
  const auto tunnel = kernel->OpenTunnel();
  Connection connection(*kernel, *tunnel);
  CHECK(Carries(*connection.phone, *connection.host, Noise(5'000'001, 1)));
  CHECK(Carries(*connection.host, *connection.phone, Noise(400'003, 2)));
  // 1,340 bytes and the two headers.
  CHECK(kernel->largest_packet_from_host() == std::min<size_t>(options.mtu, 1400));
  CHECK(ReasonOf(tunnel->Dial(KernelPhone::kPort + 1, Patient()).status()) == "connection-refused");

  // The last bytes before a close arrive, whichever side closes.
  REQUIRE(WriteAll(*connection.host, "stop", Patient()).ok());
  connection.host = nullptr;
  CHECK(ReadExactly(*connection.phone, 4, Patient()).value_or("") == "stop");
  CHECK(ReasonOfEnd(*connection.phone) == "connection-lost");
  Connection second(*kernel, *tunnel);
  REQUIRE(WriteAll(*second.phone, "bye", Patient()).ok());
  second.phone = nullptr;
  CHECK(ReadExactly(*second.host, 3, Patient()).value_or("") == "bye");
  CHECK(ReasonOfEnd(*second.host) == "connection-lost");
}

TEST_CASE("A stalled reader, a silent phone and a closed tunnel harm no other connection") {
  const auto kernel = KernelPhone::Create({});
  const auto twin = KernelPhone::Create({});
  if (!kernel || !twin) {
    WARN("skipped: " << KernelPhone::kNotAllowed);
    return;
  }
  const ScriptedTunnel silent;
  silent.tunnel.value()->Dial(1, Deadline::In(1ms)).IgnoreError();
  const auto tunnel = kernel->OpenTunnel();
  auto twin_tunnel = twin->OpenTunnel();
  const Connection stalled(*kernel, *tunnel), other(*kernel, *tunnel), doomed(*twin, *twin_tunnel);

  // Fills the window and every buffer, until the phone can write no more.
  const std::string block = Noise(1 << 16, 3);
  size_t blocks = 0;
  while (blocks < 1000 && WriteAll(*stalled.phone, block, Deadline::In(200ms)).ok()) ++blocks;
  CHECK(blocks < 1000);
  CHECK(Carries(*other.phone, *other.host, block));

  twin_tunnel = nullptr;
  CHECK(ReasonOfEnd(*doomed.host) == "connection-lost");
  CHECK(Carries(*other.host, *other.phone, block));
  while (blocks > 0 && ReadExactly(*stalled.host, block.size(), Patient()).value_or("") == block) {
    --blocks;
  }
  CHECK(blocks == 0);
}

#endif

}  // namespace
}  // namespace perfowl
