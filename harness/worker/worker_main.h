// The entry point of a worker process, which generates, runs and checks cases for its parent.
#pragma once

namespace autoscan {

// Serves requests until the parent closes the socket. Returns the exit status.
int RunWorker();

}  // namespace autoscan
