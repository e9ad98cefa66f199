#include "backends/pipe/child_process.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

namespace autoscan::pipe {
namespace {

constexpr size_t kMaxFramePartBytes = size_t{1} << 31;

}  // namespace

ChildProcess::ChildProcess(const std::string& command) {
  std::array<int, 2> sockets{};
  // posix_spawn() cannot set PR_SET_PDEATHSIG, which ends a command that leaves its process group.
  pid_ = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) == 0 ? fork() : -1;
  if (pid_ < 0) throw ScanError("cannot start command \"{}\": {}", command, std::strerror(errno));
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, process_group_.id());
    dup2(sockets[1], STDIN_FILENO);
    dup2(sockets[1], STDOUT_FILENO);
    // Unlike sh, bash executes a simple command without forking, so the command itself receives the
    // parent-death signal.
    execlp("bash", "bash", "-c", command.c_str(), nullptr);
    _exit(127);
  }
  close(sockets[1]);
  stream_.reset(fdopen(sockets[0], "r"));
}

ChildProcess::~ChildProcess() {
  stream_.reset();
  WaitForExit();
}

int ChildProcess::WaitForExit() {
  int status = 0;
  if (pid_ != 0) waitpid(std::exchange(pid_, 0), &status, 0);
  return status;
}

std::optional<Frame> ChildProcess::SendRequest(const Frame& request) {
  const std::string header = SerializeJson(request.header);
  const std::string frame = fmt::format("AUTOSCAN {} {}\n{}{}", header.size(),
                                        request.payload.size(), header, request.payload);
  for (std::string_view remaining = frame; !remaining.empty();) {
    const ssize_t sent_count =
        send(fileno(stream_.get()), remaining.data(), remaining.size(), MSG_NOSIGNAL);
    if (sent_count < 0) break;
    remaining.remove_prefix(sent_count);
  }
  return ReceiveFrame();
}

// Text that precedes a frame's first line is incidental output of the command, and is forwarded to
// stderr, which is the worker's log.
std::optional<Frame> ChildProcess::ReceiveFrame() {
  std::string line;
  for (int c = 0; (c = getc_unlocked(stream_.get())) != EOF;) {
    line += static_cast<char>(c);
    if (c != '\n') continue;
    const size_t marker_offset = std::min(line.rfind("AUTOSCAN "), line.size());
    size_t header_size = 0;
    size_t payload_size = 0;
    char terminator = 0;
    // A size that overflows saturates, and then exceeds kMaxFramePartBytes.
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
    const bool is_frame_start = std::sscanf(&line[marker_offset], "AUTOSCAN %zu %zu%c",
                                            &header_size, &payload_size, &terminator) == 3 &&
                                terminator == '\n';
    std::fwrite(line.data(), 1, is_frame_start ? marker_offset : line.size(), stderr);
    line.clear();
    if (!is_frame_start) continue;
    if (std::max(header_size, payload_size) > kMaxFramePartBytes) {
      throw InputError(
          "the command's reply has a header of {} bytes and a payload of {} bytes; the maximum for "
          "each is 2 GiB",
          header_size, payload_size);
    }
    std::string text(header_size + payload_size, '\0');
    if (std::fread(text.data(), 1, text.size(), stream_.get()) != text.size()) break;
    return Frame{ParseJson(std::string_view(text).substr(0, header_size), "the command's reply"),
                 text.substr(header_size)};
  }
  return std::nullopt;
}

}  // namespace autoscan::pipe
