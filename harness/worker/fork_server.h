// A fork server: one process opens the backend, and each worker is a fork of it. Reloading a large
// library after each crash would cost ten times as much.
#pragma once

#include <sys/types.h>

#include <optional>

namespace autoscan {

// The file descriptors that the parent passes to a new worker.
struct WorkerDescriptors {
  int log;
  int socket;
  int shared_state;
};

// Called by the parent. These return nothing if the fork server at `socket` has exited.
std::optional<pid_t> RequestFork(int socket, const WorkerDescriptors& descriptors);
// Waits for a fork to exit, and returns its wait status.
std::optional<int> RequestWait(int socket, pid_t pid);

// Called by the fork server. Returns true in each fork, with its descriptors installed, and false
// in the server once the parent has closed the socket.
bool RunForkServer();

}  // namespace autoscan
