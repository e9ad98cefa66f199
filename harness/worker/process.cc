#include "harness/worker/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <ctime>

#include "harness/worker/protocol.h"

namespace autoscan {
namespace {

constexpr Seconds kCloseTimeout{1};
constexpr int kClosePollMilliseconds = 10;

// A worker takes four descriptors, so a large machine would exceed the usual soft limit of 1,024.
void RaiseDescriptorLimit() {
  constexpr rlim_t kDescriptorLimit = 16384;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= kDescriptorLimit) return;
  limit.rlim_cur = std::min(limit.rlim_max, kDescriptorLimit);
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Makes the kernel send SIGKILL to `process_group` when either end of `pipe` closes. This process
// holds both ends, so that happens however it dies. PR_SET_PDEATHSIG would reach only the worker,
// and not the processes that its backend has started.
void KillGroupOnClose(const Pipe& pipe, pid_t process_group) {
  for (const int descriptor : {pipe.read_end.get(), pipe.write_end.get()}) {
    fcntl(descriptor, F_SETOWN, -process_group);
    fcntl(descriptor, F_SETSIG, SIGKILL);
    fcntl(descriptor, F_SETFL, O_ASYNC);
  }
}

// A descriptor above those that the worker inherits, so that one dup2 cannot close the source of
// another.
FileDescriptor DuplicateAboveReserved(const FileDescriptor& descriptor) {
  return FileDescriptor(fcntl(descriptor.get(), F_DUPFD_CLOEXEC, 16));
}

std::vector<std::string> MergeEnvironment(const std::map<std::string, std::string>& added) {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!added.contains(std::string(*variable, std::strcspn(*variable, "="))))
      variables.emplace_back(*variable);
  }
  for (const auto& [name, value] : added) variables.push_back(fmt::format("{}={}", name, value));
  return variables;
}

pid_t SpawnWorker(const std::filesystem::path& program,
                  const std::map<std::string, std::string>& environment,
                  const WorkerDescriptors& descriptors) {
  std::vector<std::string> variables = MergeEnvironment(environment);
  std::vector<char*> pointers;
  pointers.reserve(variables.size() + 1);
  for (std::string& variable : variables) pointers.push_back(variable.data());
  pointers.push_back(nullptr);
  std::string path = program.string();
  std::string argument = kWorkerArgument;
  const std::array<char*, 3> arguments = {path.data(), argument.data(), nullptr};

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, descriptors.log, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, descriptors.log, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, descriptors.socket, kSocketDescriptor);
  posix_spawn_file_actions_adddup2(&actions, descriptors.shared_state, kSharedStateDescriptor);
  // The worker gets its own process group, so that Ctrl-C is not reported as a backend crash.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, path.c_str(), &actions, &attributes, arguments.data(), pointers.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) ThrowStartError(error);
  return pid;
}

}  // namespace

WorkerProcess::WorkerProcess(const std::function<pid_t(const WorkerDescriptors&)>& start)
    : shared_state_(nullptr, [](SharedWorkerState* shared_state) {
        munmap(shared_state, sizeof(SharedWorkerState));
      }) {
  RaiseDescriptorLimit();
  Pipe log_pipe = MakePipe();
  log_.emplace(std::move(log_pipe.read_end));
  const FileDescriptor worker_log = DuplicateAboveReserved(log_pipe.write_end);
  const FileDescriptor shared_memory =
      DuplicateAboveReserved(FileDescriptor(memfd_create("autoscan-shared-state", MFD_CLOEXEC)));
  if (ftruncate(shared_memory.get(), sizeof(SharedWorkerState)) != 0) ThrowStartError(errno);
  void* mapping = mmap(nullptr, sizeof(SharedWorkerState), PROT_READ | PROT_WRITE, MAP_SHARED,
                       shared_memory.get(), 0);
  if (mapping == MAP_FAILED) ThrowStartError(errno);
  shared_state_.reset(static_cast<SharedWorkerState*>(mapping));
  std::array<int, 2> sockets{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0)
    ThrowStartError(errno);
  socket_.emplace(sockets[0]);
  const FileDescriptor worker_socket = DuplicateAboveReserved(FileDescriptor(sockets[1]));

  pid_ = start({worker_log.get(), worker_socket.get(), shared_memory.get()});
  KillGroupOnClose(parent_death_pipe_, pid_);
}

WorkerProcess::WorkerProcess(const std::filesystem::path& program,
                             const std::map<std::string, std::string>& environment)
    : WorkerProcess([&](const WorkerDescriptors& descriptors) {
        return SpawnWorker(program, environment, descriptors);
      }) {}

WorkerProcess::WorkerProcess(WorkerProcess* fork_server)
    : WorkerProcess([&](const WorkerDescriptors& descriptors) {
        const std::scoped_lock lock(fork_server->fork_server_mutex_);
        const std::optional<pid_t> pid = RequestFork(fork_server->socket(), descriptors);
        if (!pid) throw ScanError("a worker cannot be forked");
        return *pid;
      }) {
  fork_server_ = fork_server;
}

WorkerProcess::~WorkerProcess() {
  if (pid_ == 0) return;
  if (fork_server_ == nullptr) RequestExit();
  Kill();
}

bool WorkerProcess::PollSocket(int milliseconds) {
  std::array<pollfd, 2> requests = {{{socket(), POLLIN, 0}, {log_->poll_descriptor(), POLLIN, 0}}};
  if (poll(requests.data(), requests.size(), milliseconds) <= 0) return false;
  if (requests[1].revents != 0) log_->Drain();
  return requests[0].revents != 0;
}

bool WorkerProcess::RequestExit() {
  shutdown(socket(), SHUT_WR);
  for (const Clock::time_point start = Clock::now(); GetElapsedTime(start) < kCloseTimeout;) {
    if (PollSocket(kClosePollMilliseconds) || HasExited()) return true;
  }
  return false;
}

bool WorkerProcess::HasExited() const {
  // A fork is the fork server's child, so its exit shows only as a closed socket.
  if (fork_server_ != nullptr) return false;
  siginfo_t info{};
  return waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

double WorkerProcess::GetCpuSeconds() const {
  clockid_t clock = 0;
  timespec time{};
  if (clock_getcpuclockid(pid_, &clock) == 0) clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

int WorkerProcess::Kill() {
  int status = 0;
  if (pid_ == 0) return status;
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);  // The worker may have left its process group.
  const pid_t pid = std::exchange(pid_, 0);
  if (fork_server_ != nullptr) {
    const std::scoped_lock lock(fork_server_->fork_server_mutex_);
    return RequestWait(fork_server_->socket(), pid).value_or(SIGKILL);
  }
  TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
  return status;
}

}  // namespace autoscan
