// Convolution, pooling and Resize, in which each position on each axis has a separate list of taps.
//
// A plan row is (offset in y, offset in a second tensor, index of the first tap, tap count). The
// tap count is -1 outside a crop. A tap is (offset in x, second offset). The window of an output
// element is the Cartesian product of the taps of its axes.

#define MAX_RANK 8

typedef struct {
  // The number of axes with several taps. The offsets of the other axes are summed in `base`.
  int rank;
  int first[MAX_RANK];
  int end[MAX_RANK];
  int current[MAX_RANK];
  int2 base;
  int2 output;
  bool is_outside;
  bool is_done;
} Window;

void initialize_window(Window* window, global const int4* plan, int item) {
  window->rank = 0;
  window->base = 0;
  window->output = 0;
  window->is_outside = false;
  window->is_done = false;
  for (int axis = RANK(plan) - 1; axis >= 0; --axis) {
    const int4 row = pop_axis_row(plan, axis, &item);
    window->output += row.xy;
    window->is_outside |= row.w < 0;
    window->is_done |= row.w <= 0;
    if (row.w == 1) window->base += plan[row.z].xy;
    if (row.w <= 1) continue;
    window->first[window->rank] = window->current[window->rank] = row.z;
    window->end[window->rank++] = row.z + row.w;
  }
}

int2 get_tap_offsets(const Window* window, global const int4* plan) {
  int2 tap = window->base;
  for (int i = 0; i < window->rank; ++i) tap += plan[window->current[i]].xy;
  return tap;
}

void advance_window(Window* window) {
  for (int i = 0; i < window->rank; ++i) {
    if (++window->current[i] < window->end[i]) return;
    window->current[i] = window->first[i];
  }
  window->is_done = true;
}

#define DECLARE_WINDOW                              \
  if (get_global_id(0) >= ITEM_COUNT(plan)) return; \
  Window window;                                    \
  initialize_window(&window, plan, get_global_id(0))

#if IS_FLOAT
// The taps of the channel axis are the input channels in the group of the output channel.
kernel void conv(global const int4* plan, TENSOR(y), TENSOR(x), TENSOR(w), TENSOR(b), int has_b,
                 EPILOGUE_PARAMETERS) {
  DECLARE_WINDOW;
  T accumulator = has_b ? LOAD(b, window.output.y) : 0;
  for (; !window.is_done; advance_window(&window)) {
    const int2 tap = get_tap_offsets(&window, plan);
    accumulator += LOAD(x, tap.x) * LOAD(w, tap.y);
  }
  STORE(y, window.output.x, APPLY_EPILOGUE(accumulator));
}

// The second offset of a tap is its contribution to the value in `indices`.
kernel void max_pool(global const int4* plan, TENSOR(y), TENSOR(x), TENSOR(indices),
                     int has_indices) {
  DECLARE_WINDOW;
  T maximum = 0;
  long index = -1;
  for (; !window.is_done; advance_window(&window)) {
    const int2 tap = get_tap_offsets(&window, plan);
    const T value = LOAD(x, tap.x);
    if (index < 0 || value > maximum) {
      maximum = value;
      index = tap.y;
    }
  }
  STORE(y, window.output.x, maximum);
  if (has_indices) ((global long*)(indices + CANARY_SIZE))[window.output.y] = index;
}

// The components z and w of a tap hold the bits of its weight, which has type T.
T get_tap_weight(int4 tap) {
#if IS_DOUBLE
  return as_double(tap.zw);
#else
  return as_float(tap.z);
#endif
}

// Integer results are rounded to nearest and clamped to [lowest, highest].
kernel void weighted_sum(global const int4* plan, TENSOR(y), TENSOR(x), T extrapolation_value,
                         T lowest, T highest) {
  DECLARE_WINDOW;
  // The weight of an axis with one tap is not 1 if AveragePool counts the padding.
  T base_weight = 1;
  int item = get_global_id(0);
  for (int axis = RANK(plan) - 1; axis >= 0; --axis) {
    const int4 row = pop_axis_row(plan, axis, &item);
    if (row.w == 1) base_weight *= get_tap_weight(plan[row.z]);
  }
  T accumulator = window.is_outside ? extrapolation_value : 0;
  for (; !window.is_done; advance_window(&window)) {
    T weight = base_weight;
    for (int i = 0; i < window.rank; ++i) weight *= get_tap_weight(plan[window.current[i]]);
    accumulator += weight * LOAD(x, get_tap_offsets(&window, plan).x);
  }
  STORE(y, window.output.x,
        lowest < highest ? clamp(rint(accumulator), lowest, highest) : accumulator);
}
#endif

kernel void nearest(global const int4* plan, TENSOR(y), TENSOR(x), T extrapolation_value) {
  DECLARE_WINDOW;
  STORE(y, window.output.x, window.is_outside ? extrapolation_value : LOAD(x, window.base.x));
}
