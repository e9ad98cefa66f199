// A worker process, with its socket, its shared state and its captured output.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "harness/execute/shared_worker_state.h"
#include "harness/worker/fork_server.h"
#include "harness/worker/worker_log.h"

namespace autoscan {

// Neither the worker nor any process in its group outlives the process that started it.
class WorkerProcess {
 public:
  // Starts `program` as a worker, with `environment` added to the inherited variables.
  WorkerProcess(const std::filesystem::path& program,
                const std::map<std::string, std::string>& environment);
  // Starts a fork of `fork_server`, which must outlive this object.
  explicit WorkerProcess(WorkerProcess* fork_server);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  // Gives a spawned worker a moment to close its backend, then kills it. A fork is killed at once.
  ~WorkerProcess();

  int socket() const { return socket_->get(); }
  SharedWorkerState& shared_state() const { return *shared_state_; }

  // Whether the socket has data or is closed. Waits up to `milliseconds`, and returns early after
  // it has drained output of the worker to the log.
  bool PollSocket(int milliseconds);
  // Asks a spawned worker to close its backend, and returns whether it exits within a second.
  bool RequestExit();
  bool HasExited() const;
  double GetCpuSeconds() const;
  // Kills the worker's process group, and returns the wait status.
  int Kill();

  WorkerLog& log() { return *log_; }

 private:
  // Creates the socket and the shared state, and calls `start` to pass them to a new process.
  explicit WorkerProcess(const std::function<pid_t(const WorkerDescriptors&)>& start);

  std::optional<WorkerLog> log_;
  Pipe parent_death_pipe_ = MakePipe();
  std::optional<FileDescriptor> socket_;
  std::unique_ptr<SharedWorkerState, void (*)(SharedWorkerState*)> shared_state_;
  pid_t pid_ = 0;
  WorkerProcess* fork_server_ = nullptr;
  std::mutex fork_server_mutex_;  // Serializes the requests of all jobs to a fork server.
};

}  // namespace autoscan
