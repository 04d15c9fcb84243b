#include "services/device/device_directory.h"

#include <poll.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <map>
#include <thread>
#include <utility>

#include "absl/strings/str_format.h"
#include "core/base/error.h"
#include "services/device/checks.h"
#include "services/device/phone_choice.h"
#include "services/device/signing_server.h"
#include "services/device/waiting.h"

namespace perfowl {
namespace device {
namespace {

// How long a request that has its answer already waits for the first word of a Wi-Fi phone.
constexpr Duration kWifiPatience = 2s;

void PrepareProcess() {
  // libimobiledevice and OpenSSL write to sockets that a phone may have closed.
  std::signal(SIGPIPE, SIG_IGN);
  // Avahi's dns_sd.h would otherwise print a warning about being used.
  setenv("AVAHI_COMPAT_NOWARN", "1", 0);
  // The most that macOS grants. Its default of 256 would not serve ten phones.
  constexpr rlim_t kOpenFiles = 10240;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::max(files.rlim_cur, std::min(files.rlim_max, kOpenFiles));
  setrlimit(RLIMIT_NOFILE, &files);
}

absl::Status BadAddress(std::string_view address, std::string_view owner) {
  return Error(absl::StatusCode::kInvalidArgument, "bad-address",
               absl::StrFormat("\"%.200s\" is not the address of %s.", address, owner),
               "Write it as HOST:PORT or [IPV6]:PORT.");
}

absl::Status CheckAddresses(const DeviceSettings& settings) {
  std::vector<std::string> addresses{settings.tunneld_address, settings.go_ios_agent_address};
  for (const auto& [udid, address] : settings.rsd_addresses) addresses.push_back(address);
  for (const std::string& address : addresses) {
    if (!address.empty() && !HostPort::Parse(address)) return BadAddress(address, "a tunnel");
  }
  return CheckSigningUrl(settings.signing_url);
}

class Directory final : public DeviceDirectory {
 public:
  Directory(Usbmux usbmux, DeviceSettings settings, std::function<void(const PhoneInfo&)> on_change)
      : usbmux_(std::move(usbmux)),
        settings_(std::move(settings)),
        records_(settings_.wifi_folder),
        feed_(std::make_shared<ChangeFeed>(std::move(on_change))),
        watcher_([this] { Watch(); }) {
    for (WifiRecord& record : records_.Load()) {
      const std::shared_ptr<KnownPhone> phone = Remember(record.udid);
      phone->SetWifi(std::move(record));
    }
  }

  ~Directory() override {
    feed_->Close();
    stopping_.Cancel();
    wakeup_.Signal();
    watcher_.join();
    Apply(++tickets_, {});
    for (const auto& phone : All()) phone->SetWifi(std::nullopt);
    AwaitDetached(Deadline::In(200ms));
  }

  absl::StatusOr<std::vector<PhoneInfo>> List(const Deadline& deadline) override {
    RETURN_IF_ERROR(UnlessWifiServes(Refresh(deadline)));
    const KnownPhones phones = All();
    const Deadline patience = deadline.Within(kWifiPatience);
    for (const auto& phone : phones) phone->WantWifi(false);
    for (const auto& phone : phones) phone->Usual()->IdentifyAgain();
    for (const auto& phone : phones) phone->AwaitWifi(patience);
    for (const auto& phone : phones) phone->Usual()->AwaitIdentity(deadline);
    return Known();
  }

  std::vector<PhoneInfo> Known() const override {
    std::vector<PhoneInfo> infos;
    for (const auto& phone : All()) {
      if (PhoneInfo info = phone->Usual()->info(); info.attached) infos.push_back(std::move(info));
    }
    return infos;
  }

  absl::StatusOr<std::shared_ptr<Phone>> Find(std::string_view udid,
                                              std::optional<PhoneConnection> connection,
                                              const Deadline& deadline) override {
    RETURN_IF_ERROR(UnlessWifiServes(Refresh(deadline)));
    ASSIGN_OR_RETURN(const auto phone, Seek(udid, connection, deadline));
    return phone->Identified(connection, deadline);
  }

  std::vector<DeviceCheck> Diagnose(std::string_view udid, const ConnectOptions& options,
                                    const Deadline& deadline) override {
    const absl::Status listed = Refresh(deadline);
    DeviceCheck usbmuxd = listed.ok()
                              ? PassedCheck("usbmuxd", "It answers at " + usbmux_.address() + ".")
                              : FailedCheck("usbmuxd", listed);
    if (!UnlessWifiServes(listed).ok()) return {usbmuxd};
    const auto known = Seek(udid, std::nullopt, deadline);
    if (!known.ok()) return {usbmuxd, FailedCheck("device", known.status())};
    if (!listed.ok()) usbmuxd = {.name = "usbmuxd", .cause = "Not needed over Wi-Fi."};
    const std::shared_ptr<Phone> phone = (*known)->Identified(std::nullopt, deadline);
    std::vector<DeviceCheck> checks = phone->Diagnose(options, deadline);
    const PhoneInfo info = phone->info();
    const char* how = info.connection == PhoneConnection::kUsb ? "." : " over Wi-Fi.";
    checks.insert(checks.begin(),
                  {usbmuxd, PassedCheck("device", info.udid + " is connected" + how)});
    if (info.wifi_enabled) checks.push_back((*known)->CheckWifi(deadline.Within(kWifiPatience)));
    return checks;
  }

  absl::StatusOr<WifiChange> EnableWifi(std::string_view udid, std::string_view address,
                                        const ConnectOptions& options,
                                        const Deadline& deadline) override {
    const std::optional<HostPort> parsed = HostPort::Parse(address);
    if (!address.empty() && !parsed) return BadAddress(address, "a phone");
    RETURN_IF_ERROR(UnlessWifiServes(Refresh(deadline)));
    ASSIGN_OR_RETURN(const auto phone, ChooseForWifiChange(All(), udid));
    return phone->EnableWifi(records_, parsed, options, deadline);
  }

  absl::StatusOr<WifiChange> DisableWifi(std::string_view udid, bool force,
                                         const Deadline& deadline) override {
    RETURN_IF_ERROR(UnlessWifiServes(Refresh(deadline)));
    ASSIGN_OR_RETURN(const auto phone, ChooseForWifiChange(All(), udid));
    return phone->DisableWifi(records_, force, deadline);
  }

 private:
  // Sorted by UDID.
  KnownPhones All() const {
    KnownPhones all;
    const std::lock_guard lock(phones_mutex_);
    for (const auto& [udid, phone] : phones_) all.push_back(phone);
    return all;
  }

  std::shared_ptr<KnownPhone> Remember(const std::string& udid) {
    const std::lock_guard lock(phones_mutex_);
    auto& phone = phones_[udid];
    if (!phone) phone = std::make_shared<KnownPhone>(udid, usbmux_, settings_, feed_);
    return phone;
  }

  // Linux's usbmuxd exits when the last cable is pulled, which is no fault for a user of Wi-Fi.
  absl::Status UnlessWifiServes(const absl::Status& listed) const {
    const bool serves = std::ranges::any_of(All(), &KnownPhone::wifi_enabled);
    return serves && !absl::IsCancelled(listed) ? absl::OkStatus() : listed;
  }

  // ChoosePhone, after giving the phones on Wi-Fi a chance to answer.
  absl::StatusOr<std::shared_ptr<KnownPhone>> Seek(std::string_view udid,
                                                   std::optional<PhoneConnection> connection,
                                                   const Deadline& deadline) const {
    const KnownPhones all = All(), named = NamedPhones(all, udid);
    const bool on_cable = !AttachedPhones(named, PhoneConnection::kUsb).empty();
    if (connection ? connection == PhoneConnection::kNetwork : !on_cable) {
      const bool present = !AttachedPhones(named, PhoneConnection::kNetwork).empty();
      const Deadline limit = present ? deadline.Within(kWifiPatience) : deadline;
      for (const auto& phone : named) phone->WantWifi(!present);
      for (const auto& phone : named) phone->AwaitWifi(limit);
    }
    return ChoosePhone(all, udid, connection);
  }

  absl::Status Refresh(const Deadline& deadline) {
    const uint64_t ticket = ++tickets_;
    ASSIGN_OR_RETURN(std::vector<MuxEntry> entries, usbmux_.List(deadline));
    Apply(ticket, std::move(entries));
    return absl::OkStatus();
  }

  // `ticket` was drawn before the list was asked for, so that a slow answer undoes no later one.
  void Apply(uint64_t ticket, std::vector<MuxEntry> entries) {
    const std::lock_guard applying(apply_mutex_);
    if (ticket < applied_ticket_) return;
    applied_ticket_ = ticket;
    entries_ = std::move(entries);
    std::erase_if(detached_, [&](const auto& each) { return each.second < ticket; });
    TellPhones();
  }

  // It draws no ticket: an answer that is on its way may hold a phone that is new.
  void Detach(int64_t id) {
    const std::lock_guard applying(apply_mutex_);
    detached_[id] = tickets_;
    TellPhones();
  }

  // Needs `apply_mutex_`.
  void TellPhones() {
    std::erase_if(entries_, [&](const MuxEntry& entry) { return detached_.contains(entry.id); });
    for (const MuxEntry& entry : entries_) Remember(entry.udid);
    for (const auto& phone : All()) phone->Follow(entries_);
  }

  bool IsListed(int64_t id) {
    const std::lock_guard applying(apply_mutex_);
    return std::ranges::count(entries_, id, &MuxEntry::id) > 0;
  }

  void Watch() {
    for (Duration pause = 50ms; !stopping_.cancelled(); pause = std::min<Duration>(2 * pause, 1s)) {
      if (const auto listening = usbmux_.Listen(Patience()); listening.ok()) {
        Refresh(Patience()).IgnoreError();
        while (FollowOneEvent(**listening).ok()) pause = 50ms;
        // Every connection went with usbmuxd, and its successor may reuse the same ids.
        Apply(++tickets_, {});
      }
      Patience().Sleep(pause).IgnoreError();
    }
  }

  absl::Status FollowOneEvent(Stream& listening) {
    std::array<pollfd, 2> waits{{{listening.descriptor(), POLLIN}, {wakeup_.descriptor(), POLLIN}}};
    if (poll(waits.data(), waits.size(), -1) <= 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(const MuxEvent event, Usbmux::ReadEvent(listening, Patience()));
    if (event.kind == MuxEvent::Kind::kAttached && IsListed(event.id)) return absl::OkStatus();
    if (event.kind == MuxEvent::Kind::kDetached) Detach(event.id);
    // A failure here is no reason to drop the other phones: the next event or List mends it.
    Refresh(Patience()).IgnoreError();
    return absl::OkStatus();
  }

  Deadline Patience() const { return Deadline::In(kAnswerTimeout, stopping_); }

  const Usbmux usbmux_;
  const DeviceSettings settings_;
  const WifiRecords records_;
  const std::shared_ptr<ChangeFeed> feed_;
  const Cancellation stopping_;
  const Wakeup wakeup_;
  std::atomic<uint64_t> tickets_ = 0;

  // Held while phones are told of a list, and so while `on_change` runs.
  std::mutex apply_mutex_;
  uint64_t applied_ticket_ = 0;
  std::vector<MuxEntry> entries_;
  // For each id that was detached, the last ticket whose answer may still have it.
  std::map<int64_t, uint64_t> detached_;

  mutable std::mutex phones_mutex_;
  std::map<std::string, std::shared_ptr<KnownPhone>> phones_;

  std::thread watcher_;
};

}  // namespace
}  // namespace device

absl::StatusOr<std::unique_ptr<DeviceDirectory>> DeviceDirectory::Create(
    DeviceSettings settings, std::function<void(const PhoneInfo&)> on_change) {
  RETURN_IF_ERROR(device::CheckAddresses(settings));
  ASSIGN_OR_RETURN(device::Usbmux usbmux, device::Usbmux::FromEnvironment());
  device::PrepareProcess();
  try {
    return std::make_unique<device::Directory>(std::move(usbmux), std::move(settings),
                                               std::move(on_change));
  } catch (const std::system_error& error) {
    return device::OutOfResources(error);
  }
}

}  // namespace perfowl
