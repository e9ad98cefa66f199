// Reductions and matrix products, in which every work item loops over the same plan, `steps`.

kernel void fold(global const int4* plan, global const int4* steps, TENSOR(y), TENSOR(x),
                 int map_op, int combine_op, int finalize_op, T identity) {
  if (get_global_id(0) >= ITEM_COUNT(plan)) return;
  const int4 offsets = compute_offsets(plan, get_global_id(0));
  T accumulator = identity;
  for (int i = 0; i < ITEM_COUNT(steps); ++i) {
    const T element = LOAD(x, offsets.y + compute_offsets(steps, i).y);
    accumulator = apply(combine_op, accumulator, apply(map_op, element, element, 0, 0), 0, 0);
  }
  STORE(y, offsets.x, apply(finalize_op, accumulator, ITEM_COUNT(steps), 0, 0));
}

#if IS_FLOAT
// Computes ReduceLogSumExp if `is_reduction` is set, and LogSoftmax otherwise.
kernel void log_sum_exp(global const int4* plan, global const int4* steps, TENSOR(y), TENSOR(x),
                        int is_reduction) {
  if (get_global_id(0) >= ITEM_COUNT(plan)) return;
  const int4 offsets = compute_offsets(plan, get_global_id(0));
  T maximum = -INFINITY;
  for (int i = 0; i < ITEM_COUNT(steps); ++i)
    maximum = fmax(maximum, LOAD(x, offsets.y + compute_offsets(steps, i).y));
  if (isinf(maximum)) maximum = 0;
  T accumulator = 0;
  for (int i = 0; i < ITEM_COUNT(steps); ++i)
    accumulator += exp(LOAD(x, offsets.y + compute_offsets(steps, i).y) - maximum);
  if (is_reduction) STORE(y, offsets.x, maximum + log(accumulator));
  for (int i = 0; i < ITEM_COUNT(steps) && !is_reduction; ++i) {
    const int4 step = compute_offsets(steps, i);
    STORE(y, offsets.x + step.x, LOAD(x, offsets.y + step.y) - maximum - log(accumulator));
  }
}
#endif

// In the kernels below, `steps` has one axis.
#define STEP(i) steps[2 + (i)]

kernel void arg(global const int4* plan, global const int4* steps, TENSOR(y), TENSOR(x), int is_max,
                int is_last_index) {
  if (get_global_id(0) >= ITEM_COUNT(plan)) return;
  const int4 offsets = compute_offsets(plan, get_global_id(0));
  T extremum = LOAD(x, offsets.y + STEP(0).y);
  long index = 0;
  for (int i = 1; i < ITEM_COUNT(steps); ++i) {
    const T element = LOAD(x, offsets.y + STEP(i).y);
    if ((is_max ? element > extremum : element < extremum) ||
        (is_last_index && element == extremum)) {
      extremum = element;
      index = i;
    }
  }
  ((global long*)(y + CANARY_SIZE))[offsets.x] = index;
}

kernel void matmul(global const int4* plan, global const int4* steps, TENSOR(y), TENSOR(a),
                   TENSOR(b), TENSOR(c), T alpha, T beta, EPILOGUE_PARAMETERS) {
  if (get_global_id(0) >= ITEM_COUNT(plan)) return;
  const int4 offsets = compute_offsets(plan, get_global_id(0));
  T accumulator = 0;
  for (int k = 0; k < ITEM_COUNT(steps); ++k)
    accumulator += LOAD(a, offsets.y + STEP(k).y) * LOAD(b, offsets.z + STEP(k).z);
  STORE(y, offsets.x,
        APPLY_EPILOGUE(alpha * accumulator + (beta == 0 ? 0 : beta * LOAD(c, offsets.w))));
}

#if IS_FLOAT
kernel void softmax(global const int4* plan, global const int4* steps, TENSOR(y), TENSOR(x)) {
  if (get_global_id(0) >= ITEM_COUNT(plan)) return;
  const int4 offsets = compute_offsets(plan, get_global_id(0));
  T maximum = -INFINITY;
  for (int i = 0; i < ITEM_COUNT(steps); ++i)
    maximum = fmax(maximum, LOAD(x, offsets.y + STEP(i).y));
  T accumulator = 0;
  for (int i = 0; i < ITEM_COUNT(steps); ++i)
    accumulator += exp(LOAD(x, offsets.y + STEP(i).y) - maximum);
  for (int i = 0; i < ITEM_COUNT(steps); ++i) {
    STORE(y, offsets.x + STEP(i).x, exp(LOAD(x, offsets.y + STEP(i).y) - maximum) / accumulator);
  }
}
#endif
