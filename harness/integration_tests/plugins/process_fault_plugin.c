/* A backend for execution_test.cc that runs Neg on row-major f32. The environment variable FAULTS
 * lists its faults, separated by "+". A fault whose name ends in "2" affects only rank 2. */
#include <autoscan_backend.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int call_count = 0;
static volatile float sink;

static int has_fault(const char* name) {
  const char* faults = getenv("FAULTS");
  const size_t length = strlen(name);
  for (const char* at = faults; at != NULL && (at = strstr(at, name)) != NULL; at += length) {
    if ((at == faults || at[-1] == '+') && (at[length] == '\0' || at[length] == '+')) return 1;
  }
  return 0;
}

/* Appends a line to the file `path`, so that a test can observe the backend. */
static void append_line(const char* path, int value) {
  FILE* file = fopen(path, "a");
  fprintf(file, "%d\n", value);
  fclose(file);
}

static void wait_forever(void) {
  for (;;) pause();
}

static void crash_in_first_function(size_t rank) {
  if (rank == 2) *(volatile int*)8 = 1;
  *(volatile int*)16 = 2;
}

static void crash_in_second_function(void) { *(volatile int*)24 = 3; }

static void inject_process_faults(const autoscan_tensor* x) {
  if (has_fault("crash-first")) crash_in_first_function(x->rank);
  if (has_fault("crash-second")) crash_in_second_function();
  if (has_fault("slow")) usleep(50000);
  if (has_fault("sigterm-on-call-10") && call_count == 10) {
    kill(getppid(), SIGTERM);
    wait_forever();
  }
  if (has_fault("child-then-sigkill")) {
    const pid_t child = fork();
    if (child == 0) _exit((int)sleep(10));
    append_line("child", child);
    kill(getppid(), SIGKILL);
    wait_forever();
  }
  if (has_fault("hang-on-size-1") && x->bytes == sizeof(float)) wait_forever();
  if (has_fault("slow-unless-size-1") && x->bytes != sizeof(float)) usleep(200000);
  if (x->rank != 2) return;
  if (has_fault("hang2")) wait_forever();
  if (has_fault("slow2")) usleep(200000);
  if (has_fault("exit2")) exit(0);
  if (has_fault("fork2")) fork();
  if (has_fault("print2")) {
    for (int i = 0; i < 2000; ++i) printf("%65536d\n", i);
    puts("last line");
    abort();
  }
}

static autoscan_status run_case(void* state, autoscan_call* call) {
  const autoscan_tensor* x = call->inputs[0];
  float* input = (float*)x->data;
  const size_t count = x->bytes / sizeof(float);
  ++call_count;
  inject_process_faults(x);
  if (has_fault("over-read")) sink = input[count];
  if (has_fault("modify-and-refuse")) {
    memset(input, 0x11, x->bytes);
    return AUTOSCAN_UNSUPPORTED;
  }
  float* output = (float*)call->output(call, 0, x->dtype, x->rank, x->shape)->data;
  const int is_wrong = has_fault("wrong") || (has_fault("wrong2") && x->rank == 2);
  for (size_t i = has_fault("skip-first") ? 1 : 0; i < count; ++i)
    output[i] = is_wrong ? 12345 : -input[i];
  if (has_fault("over-write")) output[count] = 0;
  if (has_fault("modify") && input != output) memset(input, 0x11, x->bytes);
  return AUTOSCAN_OK;
}

static const char* get_condition(void* state, const char* op) {
  return strcmp(op, "Neg") == 0 ? "dtype(X) == 'f32'" : "false";
}

static autoscan_status open_backend(size_t option_count, const autoscan_option* options,
                                    autoscan_session* session) {
  if (has_fault("slow-open")) usleep(150000);
  session->forks = has_fault("fork-server");
  session->slow = has_fault("slow-open");
  return AUTOSCAN_OK;
}

static void close_backend(void* state) {
  if (has_fault("crash-in-close") || (has_fault("crash-in-close-after-run") && call_count > 0))
    abort();
}

static unsigned get_layouts(void* state, const char* op) { return AUTOSCAN_ROW_MAJOR; }

const autoscan_backend* autoscan_backend_entry(void) {
  static const autoscan_backend backend = {.version = AUTOSCAN_INTERFACE_VERSION,
                                           .run = run_case,
                                           .accepts = get_condition,
                                           .open = open_backend,
                                           .close = close_backend,
                                           .layouts = get_layouts};
  return &backend;
}
