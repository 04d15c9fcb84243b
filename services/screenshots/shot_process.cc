#include "services/screenshots/shot_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <future>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "services/screenshots/picture.h"

#ifdef __APPLE__
#include <pthread/qos.h>
#endif
#ifdef __linux__
#include <sys/prctl.h>
#endif
#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace perfowl {
namespace {

// Not the daemon's, so that whoever looks for that finds one process.
constexpr char kName[] = "perfowl-shots";

// A request is the PNG and the format's number. A reply is a Shot's two fields and a fault, which
// is empty if there is none. Each field follows its size, in four bytes.
constexpr uint32_t kLargestField = uint32_t{64} << 20;

// Calls `transfer`, which is a send or a receive of the rest of `size` bytes, until none are left.
template <typename Transfer>
absl::Status Repeat(int socket, short event, size_t size, const Deadline& deadline,
                    Transfer transfer) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = transfer(done);
    if (count > 0) {
      done += count;
    } else if (count < 0 && errno == EAGAIN) {
      if (!deadline.WaitFor(socket, event).ok()) return absl::AbortedError("it took too long");
    } else if (count == 0 || errno != EINTR) {
      return absl::UnavailableError("its process ended");
    }
  }
  return absl::OkStatus();
}

absl::Status Send(int socket, std::initializer_list<std::string_view> fields,
                  const Deadline& deadline) {
  for (const std::string_view field : fields) {
    std::string size;
    AppendLe(size, static_cast<uint32_t>(field.size()));
    for (const std::string_view bytes : {std::string_view(size), field}) {
      RETURN_IF_ERROR(Repeat(socket, POLLOUT, bytes.size(), deadline, [&](size_t done) {
        return send(socket, &bytes[done], bytes.size() - done, MSG_NOSIGNAL);
      }));
    }
  }
  return absl::OkStatus();
}

absl::Status Receive(int socket, std::initializer_list<std::string*> fields,
                     const Deadline& deadline) {
  const auto fill = [&](std::string& bytes, size_t size) {
    bytes.resize(size);
    return Repeat(socket, POLLIN, size, deadline,
                  [&](size_t done) { return recv(socket, &bytes[done], size - done, 0); });
  };
  for (std::string* const field : fields) {
    RETURN_IF_ERROR(fill(*field, sizeof(uint32_t)));
    const auto size = LoadLe<uint32_t>(field->data());
    if (size > kLargestField) return absl::DataLossError("its process sent too much");
    RETURN_IF_ERROR(fill(*field, size));
  }
  return absl::OkStatus();
}

// A codec can hang, and then no read would find that the daemon has gone.
void EndWithTheDaemon() {
#ifdef __linux__
  // This also ends a process that is stopped. It is tied to the thread that started this process.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
  std::signal(SIGIO, [](int) {
    const int error = errno;
    pollfd daemon{.fd = STDIN_FILENO, .events = POLLIN};
    if (poll(&daemon, 1, 0) > 0 && (daemon.revents & POLLHUP) != 0) _exit(0);
    errno = error;
  });
  fcntl(STDIN_FILENO, F_SETOWN, getpid());
  fcntl(STDIN_FILENO, F_SETFL, O_ASYNC);
}

void LowerThreadPriority() {
#ifdef __APPLE__
  pthread_set_qos_class_self_np(QOS_CLASS_UTILITY, 0);
#else
  // On Linux each thread has its own.
  setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 10);
#endif
}

// A HEIC takes only what the machine has to spare. A JPEG stands in when that is too little, so it
// must not give way too. A lowered priority cannot be raised, so each HEIC has a thread of its own.
absl::StatusOr<Shot> MakeAtItsPriority(std::string_view png, ShotFormat format) {
  if (format != ShotFormat::kHeic) return MakeShot(png, format);
  const auto make = [&] {
    LowerThreadPriority();
    return MakeShot(png, format);
  };
  return std::async(std::launch::async, make).get();
}

}  // namespace

void KeepFreedMemory() {
#ifdef __GLIBC__
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
#endif
}

void ServeShots() {
#ifdef __linux__
  prctl(PR_SET_NAME, kName);
#endif
  KeepFreedMemory();
  // A terminal or a service manager signals the whole group, and the daemon still has to seal.
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) std::signal(number, SIG_IGN);
  EndWithTheDaemon();
  // This end of the socket blocks, so the deadline is never looked at.
  const Deadline none = Deadline::In(0s);
  std::string png;
  std::string format;
  while (Receive(STDIN_FILENO, {&png, &format}, none).ok()) {
    absl::StatusOr<Shot> made = MakeAtItsPriority(png, static_cast<ShotFormat>(format[0]));
    const std::string fault = made.ok() ? "" : CauseOf(made.status());
    const Shot shot = std::move(made).value_or(Shot());
    Send(STDIN_FILENO, {shot.preview, shot.file, fault}, none).IgnoreError();
  }
}

absl::Status ShotProcess::Start() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) {
    return absl::ErrnoToStatus(errno, "socketpair");
  }
  socket_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  MakeNonBlocking(socket_.get());
  ASSIGN_OR_RETURN(process_, ChildProcess::Start({kName, kServeShots},
                                                 {.path = program_, .input = theirs.get()}));
  pictures_left_ = pictures_per_process_;
  return absl::OkStatus();
}

void ShotProcess::Rest() {
  process_.reset();
  socket_ = {};
}

absl::StatusOr<Shot> ShotProcess::Make(std::string_view png, ShotFormat format,
                                       const Deadline& deadline) {
  const std::string number(1, static_cast<char>(format));
  Shot shot;
  std::string fault;
  absl::Status status = process_ ? absl::OkStatus() : Start();
  if (status.ok()) status = Send(socket_.get(), {png, number}, deadline);
  if (status.ok()) {
    status = Receive(socket_.get(), {&shot.preview, &shot.file, &fault}, deadline);
  }
  if (!status.ok() || --pictures_left_ == 0) Rest();
  if (!status.ok()) return screenshots::BadPicture("was not encoded: " + CauseOf(status));
  if (!fault.empty()) return Error(absl::StatusCode::kDataLoss, "bad-picture", fault, "");
  return shot;
}

}  // namespace perfowl
