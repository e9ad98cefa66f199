/* A backend for coverage_gate_test.cc that claims Neg and Abs on f32, and computes them correctly.
 * These environment variables make it run fewer cases:
 *   ACCEPTS         its condition for both operators
 *   ONLY_EMPTY      it refuses every case with elements
 *   ONLY_SCALAR     it refuses every case whose rank is not 0
 *   REFUSE_ABS      it refuses every case of Abs
 *   ERROR_IF_EMPTY  it returns an error for every case without elements */
#include <autoscan_backend.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static autoscan_status run_case(void* state, autoscan_call* call) {
  const autoscan_tensor* x = call->inputs[0];
  const int is_abs = strcmp(call->name, "Abs") == 0;
  int64_t element_count = 1;
  for (int axis = 0; axis < x->rank; ++axis) element_count *= x->shape[axis];
  if ((getenv("ONLY_EMPTY") && element_count != 0) || (getenv("ONLY_SCALAR") && x->rank != 0) ||
      (getenv("REFUSE_ABS") && is_abs)) {
    call->explain(call, "refused by the test");
    return AUTOSCAN_UNSUPPORTED;
  }
  if (getenv("ERROR_IF_EMPTY") && element_count == 0) return AUTOSCAN_ERROR;
  const float* input = x->data;
  float* output = call->output(call, 0, x->dtype, x->rank, x->shape)->data;
  for (int64_t i = 0; i < element_count; ++i) output[i] = is_abs ? fabsf(input[i]) : -input[i];
  return AUTOSCAN_OK;
}

static const char* get_condition(void* state, const char* op) {
  if (strcmp(op, "Neg") != 0 && strcmp(op, "Abs") != 0) return "false";
  return getenv("ACCEPTS") ? getenv("ACCEPTS") : "dtype(X) == 'f32'";
}

static unsigned get_layouts(void* state, const char* op) { return AUTOSCAN_ROW_MAJOR; }

const autoscan_backend* autoscan_backend_entry(void) {
  static const autoscan_backend backend = {.version = AUTOSCAN_INTERFACE_VERSION,
                                           .run = run_case,
                                           .accepts = get_condition,
                                           .layouts = get_layouts};
  return &backend;
}
