// Elementwise operators, and copies.

// In PoCL 3.1's vector sin, cos and tan, one large element makes the small elements of the same
// vector inaccurate, so these functions are applied to each element separately.
T4 apply_vector(int op, T4 a, T4 b, T alpha, T beta) {
  if (op != OP_Sin && op != OP_Cos && op != OP_Tan) return apply4(op, a, b, alpha, beta);
  return (T4)(apply(op, a.x, 0, 0, 0), apply(op, a.y, 0, 0, 0), apply(op, a.z, 0, 0, 0),
              apply(op, a.w, 0, 0, 0));
}

// The kernel parameters of a fused epilogue, and the macro that applies the epilogue.
#define EPILOGUE_PARAMETERS int epilogue_op, T epilogue_alpha, T epilogue_beta
#define APPLY_EPILOGUE(value) apply_epilogue(epilogue_op, value, epilogue_alpha, epilogue_beta)
T apply_epilogue(int op, T value, T alpha, T beta) { return apply(op, value, value, alpha, beta); }

// Supports all layouts, dtypes and broadcasts.
kernel void map(global const int4* plan, TENSOR(y), TENSOR(a), TENSOR(b), int op, T alpha, T beta) {
  if (get_global_id(0) >= ITEM_COUNT(plan)) return;
  const int4 offsets = compute_offsets(plan, get_global_id(0));
  STORE(y, offsets.x, apply(op, LOAD(a, offsets.y), LOAD(b, offsets.z), alpha, beta));
}

// Requires dense tensors of type T with the same layout. Each work item handles four elements, or
// the tail.
kernel void map_vectors(TENSOR(y), TENSOR(a), TENSOR(b), int op, T alpha, T beta, int count) {
  global T* output = (global T*)(y + CANARY_SIZE);
  global const T* left = (global const T*)(a + CANARY_SIZE);
  global const T* right = (global const T*)(b + CANARY_SIZE);
  const int item = get_global_id(0);
  if (4 * item + 4 <= count) {
    const T4 x = ((global const T4*)left)[item];
    const T4 second = left == right ? x : ((global const T4*)right)[item];
    ((global T4*)output)[item] = apply_vector(op, x, second, alpha, beta);
  } else {
    for (int i = 4 * item; i < count; ++i) output[i] = apply(op, left[i], right[i], alpha, beta);
  }
}

// Left-folds up to four inputs and divides by `divisor`. `fourth_plan` holds the offsets in `d`.
kernel void join(global const int4* plan, global const int4* fourth_plan, TENSOR(y), TENSOR(a),
                 TENSOR(b), TENSOR(c), TENSOR(d), int count, int first_op, int later_op,
                 T divisor) {
  if (get_global_id(0) >= ITEM_COUNT(plan)) return;
  const int4 offsets = compute_offsets(plan, get_global_id(0));
  T accumulator = LOAD(a, offsets.y);
  if (count > 1) accumulator = apply(first_op, accumulator, LOAD(b, offsets.z), 0, 0);
  if (count > 2) accumulator = apply(later_op, accumulator, LOAD(c, offsets.w), 0, 0);
  if (count > 3)
    accumulator = apply(later_op, accumulator,
                        LOAD(d, compute_offsets(fourth_plan, get_global_id(0)).x), 0, 0);
  STORE(y, offsets.x, divisor == 1 ? accumulator : accumulator / divisor);
}

kernel void copy(global const int4* plan, TENSOR(y), TENSOR(x)) {
  if (get_global_id(0) >= ITEM_COUNT(plan)) return;
  const int4 offsets = compute_offsets(plan, get_global_id(0));
  STORE(y, offsets.x, LOAD(x, offsets.y));
}

kernel void where(global const int4* plan, TENSOR(y), TENSOR(condition), TENSOR(a), TENSOR(b)) {
  if (get_global_id(0) >= ITEM_COUNT(plan)) return;
  const int4 offsets = compute_offsets(plan, get_global_id(0));
  STORE(y, offsets.x, LOAD(condition, offsets.y) != 0 ? LOAD(a, offsets.z) : LOAD(b, offsets.w));
}

// Stores the values of the plan's second column.
kernel void constants(global const int4* plan, TENSOR(y)) {
  if (get_global_id(0) >= ITEM_COUNT(plan)) return;
  const int4 row = compute_offsets(plan, get_global_id(0));
  STORE(y, row.x, row.y);
}
