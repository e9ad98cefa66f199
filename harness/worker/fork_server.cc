#include "harness/worker/fork_server.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "harness/worker/protocol.h"

namespace autoscan {
namespace {

// Holds the pid of a fork to wait for, or pid 0 and the descriptors of a new fork.
struct ForkServerRequest {
  ForkServerRequest() = default;
  ForkServerRequest(const ForkServerRequest&) = delete;
  ForkServerRequest& operator=(const ForkServerRequest&) = delete;

  pid_t pid = 0;
  iovec body{&pid, sizeof pid};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(WorkerDescriptors))> control{};
  msghdr header{.msg_iov = &body,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
};

std::optional<int> SubmitRequest(int socket, const ForkServerRequest& request) {
  int reply = 0;
  if (TEMP_FAILURE_RETRY(sendmsg(socket, &request.header, MSG_NOSIGNAL)) != sizeof request.pid ||
      TEMP_FAILURE_RETRY(recv(socket, &reply, sizeof reply, MSG_WAITALL)) != sizeof reply)
    return std::nullopt;
  return reply;
}

void InstallDescriptors(const WorkerDescriptors& descriptors) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(descriptors.log, STDOUT_FILENO);
  dup2(descriptors.log, STDERR_FILENO);
  dup2(descriptors.socket, kSocketDescriptor);
  dup2(descriptors.shared_state, kSharedStateDescriptor);
}

}  // namespace

std::optional<pid_t> RequestFork(int socket, const WorkerDescriptors& descriptors) {
  ForkServerRequest request;
  cmsghdr& rights = *CMSG_FIRSTHDR(&request.header);
  rights.cmsg_len = CMSG_LEN(sizeof descriptors);
  rights.cmsg_level = SOL_SOCKET;
  rights.cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(&rights), &descriptors, sizeof descriptors);
  const std::optional<pid_t> pid = SubmitRequest(socket, request);
  return pid > 0 ? pid : std::nullopt;
}

std::optional<int> RequestWait(int socket, pid_t pid) {
  ForkServerRequest request;
  request.pid = pid;
  request.header.msg_controllen = 0;
  return SubmitRequest(socket, request);
}

bool RunForkServer() {
  // The server must outlive the thread that started it. It exits when its socket closes.
  prctl(PR_SET_PDEATHSIG, 0);
  while (true) {
    ForkServerRequest request;
    if (TEMP_FAILURE_RETRY(recvmsg(kSocketDescriptor, &request.header, 0)) != sizeof request.pid)
      return false;
    int reply = 0;
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&request.header)) {
      WorkerDescriptors descriptors{};
      std::memcpy(&descriptors, CMSG_DATA(rights), sizeof descriptors);
      reply = fork();
      // Both processes call setpgid, so that the group exists whichever runs first.
      if (reply >= 0) setpgid(reply, reply);
      if (reply == 0) InstallDescriptors(descriptors);
      for (const int descriptor : {descriptors.log, descriptors.socket, descriptors.shared_state})
        close(descriptor);
      if (reply == 0) return true;
    } else if (request.pid != 0) {
      TEMP_FAILURE_RETRY(waitpid(request.pid, &reply, 0));
    }
    send(kSocketDescriptor, &reply, sizeof reply, MSG_NOSIGNAL);
  }
}

}  // namespace autoscan
