/* A backend for pattern_test.cc that edits the nodes of a case and then delegates to the x86
 * backend, whose path is the macro X86_LIBRARY. The edits plant three faults:
 * - Relu computes Abs if the next node is Add, so only a fused graph fails.
 * - Before opset 19, AveragePool ignores count_include_pad if the input has rank 3.
 * - From opset 19, AveragePool ignores count_include_pad if the input has any other rank. */
#include <autoscan_backend.h>
#include <dlfcn.h>
#include <string.h>

enum { kMaxNodes = 16, kMaxAttributes = 16 };

static const autoscan_backend* delegate;

static int is_operator(const autoscan_node* node, const char* op) {
  return strcmp(node->op, op) == 0;
}

static autoscan_status run_case(void* state, autoscan_call* call) {
  autoscan_node nodes[kMaxNodes];
  autoscan_attribute attributes[kMaxAttributes];
  memcpy(nodes, call->nodes, call->node_count * sizeof nodes[0]);
  for (size_t i = 0; i + 1 < call->node_count; ++i) {
    if (is_operator(&nodes[i], "Relu") && is_operator(&nodes[i + 1], "Add")) nodes[i].op = "Abs";
  }
  if (is_operator(&nodes[0], "AveragePool") && (call->opset < 19) == (call->inputs[0]->rank == 3)) {
    for (size_t i = 0; i < nodes[0].attribute_count; ++i) {
      attributes[i] = nodes[0].attributes[i];
      if (strcmp(attributes[i].name, "count_include_pad") == 0) attributes[i].integer = 0;
    }
    nodes[0].attributes = attributes;
  }
  const autoscan_node* original_nodes = call->nodes;
  call->nodes = nodes;
  const autoscan_status status = delegate->run(state, call);
  call->nodes = original_nodes;
  return status;
}

const autoscan_backend* autoscan_backend_entry(void) {
  static autoscan_backend backend;
  void* library = dlopen(X86_LIBRARY, RTLD_NOW | RTLD_LOCAL);
  if (library == NULL) return NULL;
  delegate = ((const autoscan_backend* (*)(void))dlsym(library, "autoscan_backend_entry"))();
  backend = *delegate;
  backend.run = run_case;
  return &backend;
}
