#include "harness/worker/worker_main.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "harness/worker/fatal_signals.h"
#include "harness/worker/fork_server.h"
#include "harness/worker/worker_server.h"

namespace autoscan {
namespace {

// Replaces the mapping at `address`, unless that is null.
void* MapSharedState(void* address) {
  return mmap(address, sizeof(SharedWorkerState), PROT_READ | PROT_WRITE,
              MAP_SHARED | (address != nullptr ? MAP_FIXED : 0), kSharedStateDescriptor, 0);
}

template <typename Action>
Json MakeReply(const Action& action) {
  try {
    return {{kResultKey, action()}};
  } catch (const InputError& error) {
    return {{kInputErrorKey, error.what()}};
  } catch (const ScanError& error) {
    return {{kScanErrorKey, error.what()}};
  }
}

}  // namespace

int RunWorker() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (const int descriptor : {kSocketDescriptor, kSharedStateDescriptor})
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  // Unbuffered, so that what a kernel prints just before a crash is not lost.
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  // Keeps freed memory, which the next large case would otherwise fault in again.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
  mallopt(M_TOP_PAD, 4 << 20);
  void* mapping = MapSharedState(nullptr);
  const std::optional<Json> open_message =
      mapping == MAP_FAILED ? std::nullopt : ReceiveMessage(kSocketDescriptor);
  if (!open_message) return 2;
  std::optional<WorkerServer> server;
  SendMessage(kSocketDescriptor, MakeReply([&] {
                SharedWorkerState& shared_state = *static_cast<SharedWorkerState*>(mapping);
                const auto request = open_message->get<OpenRequest>();
                server.emplace(request.config, request.backend_label, shared_state);
                InstallFatalSignalHandlers(shared_state);
                return Json(server->capabilities());
              }));
  if (server && server->capabilities().is_fork_server &&
      (!RunForkServer() || MapSharedState(mapping) == MAP_FAILED))
    return 0;
  while (server) {
    const std::optional<Json> request = ReceiveMessage(kSocketDescriptor);
    if (!request) break;
    SendMessage(kSocketDescriptor,
                MakeReply([&] { return server->HandleRequest(request->get<WorkerRequest>()); }));
  }
  return 0;
}

}  // namespace autoscan
