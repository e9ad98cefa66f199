/* A backend for plugin_interface_test.cc that runs Identity on f32 and i32, and fails on any other
 * dtype. These macros configure it:
 *   DTYPES       the elements of the array that `dtypes` returns; if undefined, it returns NULL
 *   DTYPE_COUNT  the length that `dtypes` reports
 *   ACCEPTS      the condition for Identity
 *   VERSION      the interface version that it reports */
#include <autoscan_backend.h>
#include <string.h>

#ifndef ACCEPTS
#define ACCEPTS NULL
#endif
#ifndef VERSION
#define VERSION AUTOSCAN_INTERFACE_VERSION
#endif

static autoscan_status run_case(void* state, autoscan_call* call) {
  const autoscan_tensor* x = call->inputs[0];
  if (x->dtype != AUTOSCAN_F32 && x->dtype != AUTOSCAN_I32) {
    call->explain(call, "received a dtype other than f32 and i32");
    return AUTOSCAN_ERROR;
  }
  memmove(call->output(call, 0, x->dtype, x->rank, x->shape)->data, x->data, x->bytes);
  return AUTOSCAN_OK;
}

static const char* get_condition(void* state, const char* op) {
  return strcmp(op, "Identity") == 0 ? ACCEPTS : "false";
}

static unsigned get_layouts(void* state, const char* op) { return AUTOSCAN_ROW_MAJOR; }

static const autoscan_dtype* get_dtypes(void* state, const char* op, size_t* count) {
#ifdef DTYPES
  static const autoscan_dtype dtypes[] = {DTYPES};
  *count = DTYPE_COUNT;
  return dtypes;
#else
  return NULL;
#endif
}

const autoscan_backend* autoscan_backend_entry(void) {
  static const autoscan_backend backend = {.version = VERSION,
                                           .run = run_case,
                                           .accepts = get_condition,
                                           .layouts = get_layouts,
                                           .dtypes = get_dtypes};
  return &backend;
}
