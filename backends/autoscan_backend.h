/* The C interface between autoscan and a backend, which is a shared library that runs operators.
 *
 * A backend exports one function, autoscan_backend_entry. autoscan loads the backend in a dedicated
 * worker process and calls it from one thread, one case at a time. docs/backends.md has an example.
 *
 * The interface is append-only. autoscan loads a backend that was built for any version from 1 to
 * its own AUTOSCAN_INTERFACE_VERSION, and refuses a newer one. These rules govern changes:
 *
 * 1. No name, member, member type, function signature or enum value is removed, reordered or given
 *    another meaning. Every addition increments AUTOSCAN_INTERFACE_VERSION.
 * 2. autoscan_backend and autoscan_session, which the backend fills in, grow at the end.
 *    autoscan_backend.version determines how many bytes of both exist, and autoscan reads the
 *    remaining members as zero. So zero or NULL in a new member selects the previous behavior.
 * 3. autoscan_call and autoscan_tensor, which autoscan fills in and passes by pointer, grow at the
 *    end. An older backend ignores the new members, so a case that depends on one goes only to a
 *    backend that opts in through a member that was added under rule 2.
 * 4. A struct that is passed as an array never grows, since its size is the array's stride. New
 *    data goes into a parallel array, which is appended to the struct that can grow:
 *    - for autoscan_node and autoscan_attribute, to autoscan_call, indexed by node, or by node and
 *      then by attribute;
 *    - for autoscan_block, to autoscan_tensor;
 *    - for autoscan_waiver, to autoscan_session.
 *    autoscan_option is a name and a value, and needs no extension.
 * 5. A new enumerator takes an unused value. autoscan passes a new dtype, layout or attribute type
 *    only to a backend that declares support for it. */
#ifndef AUTOSCAN_BACKEND_H
#define AUTOSCAN_BACKEND_H

/* NOLINTBEGIN: this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define AUTOSCAN_INTERFACE_VERSION 2

typedef enum autoscan_dtype {
  AUTOSCAN_F64 = 0,
  AUTOSCAN_F32 = 1,
  AUTOSCAN_F16 = 2,
  AUTOSCAN_BF16 = 3,
  AUTOSCAN_I8 = 4,
  AUTOSCAN_I16 = 5,
  AUTOSCAN_I32 = 6,
  AUTOSCAN_I64 = 7,
  AUTOSCAN_U8 = 8,
  AUTOSCAN_U16 = 9,
  AUTOSCAN_U32 = 10,
  AUTOSCAN_U64 = 11,
  AUTOSCAN_BOOL = 12 /* One byte, 0 or 1. */
} autoscan_dtype;

typedef enum autoscan_status {
  AUTOSCAN_OK = 0,
  /* From run: the backend does not support this case. From open: the backend is unavailable on this
   * machine. */
  AUTOSCAN_UNSUPPORTED = 1,
  /* From run: the backend failed on a valid case, which is a finding. From open: an option is
   * invalid. */
  AUTOSCAN_ERROR = 2,
  /* A kernel did not compile. */
  AUTOSCAN_BUILD_ERROR = 3,
  /* The backend detected an out-of-bounds write in memory that it manages, as on a device. */
  AUTOSCAN_OUT_OF_BOUNDS = 4,
  /* A user's file is invalid, and no kernel is at fault. The scan ends with exit status 2. */
  AUTOSCAN_MISTAKE = 5
} autoscan_status;

typedef struct autoscan_block {
  int32_t axis;
  int64_t size;
} autoscan_block;

/* A tensor and its memory layout. Without blocks, the offset of element i is the sum of
 * i[a] * strides[a] over all axes a. With one block of size s on axis b, that axis contributes
 * i[b] / s * strides[b] + i[b] % s. The padding of a block holds zeros in an input, and must hold
 * zeros in an output after the run. */
typedef struct autoscan_tensor {
  void* data;
  size_t bytes;
  autoscan_dtype dtype;
  size_t rank;
  const int64_t* shape;   /* May be NULL if `rank` is 0. */
  const int64_t* strides; /* In elements. */
  size_t block_count;
  const autoscan_block* blocks; /* Outermost first. */
  /* A layout tag such as "acdb" or "aBcd8b"; "strided"; "image2d", which is stored as "acBd4b"; or
   * "any" for row-major weights that the backend may repack. */
  const char* layout;
  int constant; /* Nonzero if the values would be known when a model is compiled. */
} autoscan_tensor;

typedef enum autoscan_attribute_type {
  AUTOSCAN_INTEGER = 0,
  AUTOSCAN_REAL = 1,
  AUTOSCAN_STRING = 2,
  AUTOSCAN_INTEGERS = 3,
  AUTOSCAN_REALS = 4,
  AUTOSCAN_STRINGS = 5,
  AUTOSCAN_TENSOR = 6
} autoscan_attribute_type;

/* A node lists every attribute that has a value, including ONNX's defaults. For an operator outside
 * ONNX, integral values have an integer type, and are also stored in `real` or `reals`. */
typedef struct autoscan_attribute {
  const char* name;
  autoscan_attribute_type type;
  int is_default;
  int64_t integer;
  double real;
  const char* string;
  size_t count; /* The length of `integers`, `reals` or `strings`. */
  const int64_t* integers;
  const double* reals;
  const char* const* strings;
  const autoscan_tensor* tensor;
} autoscan_attribute;

typedef struct autoscan_node {
  const char* op;
  size_t input_count;
  /* Value indices, which count the call's inputs first and then the outputs of each node in order.
   * -1 is an omitted optional input. */
  const int* inputs;
  size_t output_count;
  size_t attribute_count;
  const autoscan_attribute* attributes;
} autoscan_node;

/* One case. Every pointer in it is valid until run returns. */
typedef struct autoscan_call autoscan_call;
struct autoscan_call {
  int opset;
  size_t node_count;
  const autoscan_node* nodes; /* The last node's outputs are the result. */
  size_t input_count;
  const autoscan_tensor* const* inputs; /* An omitted optional input is NULL. */

  /* Allocates output `index` in guarded, prefilled memory. The backend supplies `dtype` and
   * `shape`, and the case determines the layout. In an in-place case, the output aliases the first
   * input. Returns NULL if `index`, `dtype` or `shape` is out of range; run should then return. */
  const autoscan_tensor* (*output)(autoscan_call* call, size_t index, autoscan_dtype dtype,
                                   size_t rank, const int64_t* shape);
  /* Reallocates an input or output if necessary, so that `tensor->data` is a multiple of
   * `alignment` (a power of two up to 4096) and at least `bytes` bytes are accessible there. */
  void (*require)(autoscan_call* call, const autoscan_tensor* tensor, size_t alignment,
                  size_t bytes);
  /* Allocates guarded scratch memory. Returns NULL if `bytes` bytes are not available. */
  void* (*workspace)(autoscan_call* call, size_t alignment, size_t bytes);
  /* Records the name of the kernel and of any conversion around it. Call it before the kernel runs,
   * so that the finding for a crash includes the name. */
  void (*name_kernel)(autoscan_call* call, const char* name);
  /* Records the error message for a status other than AUTOSCAN_OK. */
  void (*explain)(autoscan_call* call, const char* message);

  const char* name; /* The name of the operator, or of the pattern that the nodes form. */
  /* Reports the kernel's execution time, without compilation or transfer. Several calls add up.
   * It is NULL except under `autoscan bench`, which times all of run if it is not called. */
  void (*add_time)(autoscan_call* call, double seconds);
};

typedef enum autoscan_waiver_effect {
  AUTOSCAN_WAIVE_NAN = 0,        /* Outputs that depend on a NaN input may have any value. */
  AUTOSCAN_WAIVE_SUBNORMALS = 1, /* Subnormal inputs and results may be flushed to zero. */
  AUTOSCAN_WAIVE_ROUNDING = 2,   /* A float output may be the second nearest value. */
  AUTOSCAN_WAIVE_VALUES = 3,     /* Outputs may have any value. */
  AUTOSCAN_WAIVE_OVER_READ = 4   /* Up to `bytes` bytes past the end of an input may be read. */
} autoscan_waiver_effect;

/* A deviation that the library's manual documents. Reports list it, and --strict ignores it. */
typedef struct autoscan_waiver {
  const char* name;
  autoscan_waiver_effect effect;
  const char* when;   /* A condition on the case, or NULL for every case. */
  const char* source; /* A citation of the manual. */
  size_t bytes;
} autoscan_waiver;

typedef struct autoscan_option {
  const char* name;
  const char* value;
} autoscan_option;

/* The result of open, which receives it zeroed. Every pointer in it must be valid until close. */
typedef struct autoscan_session {
  void* state;
  const char* description; /* The library's version, ISA or device; or why open failed. */
  size_t waiver_count;     /* At most 32. */
  const autoscan_waiver* waivers;
  size_t device_count;
  const char* const* devices; /* One line for each device that an option can select. */
  const char* version;        /* The tested library's version, which known rules can match. */
  /* Nonzero if run supports several nodes. Otherwise a fused case arrives as one node, whose `op`
   * is the pattern's name and whose inputs are the case's inputs in order. */
  int takes_graphs;
  /* Nonzero if a case takes 0.1 seconds or more. Shrinking then gets a much smaller step budget. */
  int slow;
  /* Nonzero if open leaves no thread, child process or device handle, and run starts no process.
   * Workers are then forked from a process that has called open, so a restart after a crash is
   * cheap. Only that process calls close. */
  int forks;

  /* Since version 2. The names of the operators and patterns that the backend has kernels for, if
   * it keeps such a list. autoscan reports a name that has no spec, such as a misspelled one. */
  size_t offer_count;
  const char* const* offers;
} autoscan_session;

typedef enum autoscan_layouts {
  AUTOSCAN_ROW_MAJOR = 1,
  AUTOSCAN_CHANNELS_LAST = 2, /* For rank 3 and above. Lower ranks are row-major. */
  AUTOSCAN_PERMUTED = 4,
  AUTOSCAN_BLOCKED = 8,
  AUTOSCAN_GAPPED = 16,
  AUTOSCAN_IMAGE = 32,
  AUTOSCAN_PACKED_WEIGHTS = 64,
  AUTOSCAN_ZERO_STRIDES = 128, /* Inputs only, as in a broadcast view. */
  AUTOSCAN_USUAL_LAYOUTS = 127
} autoscan_layouts;

/* The backend's functions. Only `version` and `run` are required. autoscan copies this struct when
 * autoscan_backend_entry returns. */
typedef struct autoscan_backend {
  uint32_t version; /* AUTOSCAN_INTERFACE_VERSION */
  autoscan_status (*run)(void* state, autoscan_call* call);
  /* Returns a condition that every generated case of `op` satisfies: NULL for no restriction, or
   * "false" for an operator that the backend lacks. */
  const char* (*accepts)(void* state, const char* op);
  autoscan_status (*open)(size_t option_count, const autoscan_option* options,
                          autoscan_session* session);
  void (*close)(void* state);
  /* Returns the bitwise OR of the autoscan_layouts that the tensors of `op` are generated in. If
   * the function is NULL, they are AUTOSCAN_USUAL_LAYOUTS. */
  unsigned (*layouts)(void* state, const char* op);

  /* Since version 2. Returns the dtypes that the inputs and outputs of `op` may have, including
   * those of index, shape and mask tensors, and stores the length of the array in `*count`. The
   * array must be valid until the next call into the backend. If the function is NULL or returns
   * NULL, the dtypes are the 13 from AUTOSCAN_F64 to AUTOSCAN_BOOL, and never one added later. */
  const autoscan_dtype* (*dtypes)(void* state, const char* op, size_t* count);
} autoscan_backend;

__attribute__((visibility("default"))) const autoscan_backend* autoscan_backend_entry(void);

/* Returns the attribute of `node` that is called `name`, or NULL. */
static inline const autoscan_attribute* autoscan_find_attribute(const autoscan_node* node,
                                                                const char* name) {
  for (size_t i = 0; i < node->attribute_count; ++i) {
    if (__builtin_strcmp(node->attributes[i].name, name) == 0) return &node->attributes[i];
  }
  return NULL;
}

/* Converts a row-major element `index` to an offset from `tensor->data`, in elements. It supports
 * every layout. */
static inline int64_t autoscan_offset(const autoscan_tensor* tensor, int64_t index) {
  int64_t offset = 0;
  for (size_t axis = tensor->rank; axis-- > 0;) {
    int64_t position = index % tensor->shape[axis];
    int64_t block_stride = 1;
    index /= tensor->shape[axis];
    for (size_t b = tensor->block_count; b-- > 0;) {
      if ((size_t)tensor->blocks[b].axis == axis) {
        offset += position % tensor->blocks[b].size * block_stride;
        position /= tensor->blocks[b].size;
      }
      block_stride *= tensor->blocks[b].size;
    }
    offset += position * tensor->strides[axis];
  }
  return offset;
}

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif
