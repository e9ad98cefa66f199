// Element loads, stores and offset computation.
//
// The program is built once for each compute type T: float, double, long or ulong. Dtypes and
// shapes are kernel arguments, so no case requires a separate build. device.cc defines T, T4,
// IS_FLOAT, IS_DOUBLE, IMAGES, CANARY_SIZE and IMAGE_DTYPE_CODE, and a DTYPE_ macro for each row of
// the dtype table. Dtype codes may be compared only for equality.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#if IS_DOUBLE
#define CONSTANT(digits) digits
#else
#define CONSTANT(digits) digits##f
#endif

// A tensor parameter is a buffer and a dtype code. The elements start at byte CANARY_SIZE. If
// IMAGES is set, the parameter also has an image, which is read instead of the buffer if the dtype
// code is IMAGE_DTYPE_CODE.
#if IMAGES
#define TENSOR(name) global uchar *name, int name##_dtype, read_only image2d_t name##_image
#define LOAD(name, offset)                                             \
  (name##_dtype == IMAGE_DTYPE_CODE ? load_texel(name##_image, offset) \
                                    : load(name + CANARY_SIZE, name##_dtype, offset))

constant sampler_t kSampler = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;

T load_texel(read_only image2d_t image, int offset) {
  const int width = get_image_width(image);
  const float4 texel = read_imagef(image, kSampler, (int2)(offset / 4 % width, offset / 4 / width));
  return (T)(offset % 4 < 2 ? (offset % 2 == 0 ? texel.x : texel.y)
                            : (offset % 2 == 0 ? texel.z : texel.w));
}
#else
#define TENSOR(name) global uchar *name, int name##_dtype
#define LOAD(name, offset) load(name + CANARY_SIZE, name##_dtype, offset)
#endif
#define STORE(name, offset, value) store(name + CANARY_SIZE, name##_dtype, offset, value)

#define INTEGER_DTYPES(ROW) \
  ROW(DTYPE_i8, char)       \
  ROW(DTYPE_i16, short)     \
  ROW(DTYPE_i32, int)       \
  ROW(DTYPE_i64, long)      \
  ROW(DTYPE_u8, uchar)      \
  ROW(DTYPE_u16, ushort)    \
  ROW(DTYPE_u32, uint)      \
  ROW(DTYPE_u64, ulong)

T load(global const uchar* data, int dtype, int offset) {
#define LOAD_AS(dtype, type) \
  case dtype: return (T)((global const type*)data)[offset];
  switch (dtype) {
    INTEGER_DTYPES(LOAD_AS)
    LOAD_AS(DTYPE_f32, float)
#ifdef cl_khr_fp64
    LOAD_AS(DTYPE_f64, double)
#endif
    case DTYPE_f16: return (T)vload_half(offset, (global const half*)data);
    case DTYPE_bf16: return (T)as_float((uint)((global const ushort*)data)[offset] << 16);
    default: return (T)data[offset];  // DTYPE_bool
  }
}

ushort to_bf16(float value) {
  const uint bits = as_uint(value);
  return isnan(value) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

void store(global uchar* data, int dtype, int offset, T value) {
#define STORE_AS(dtype, type) \
  case dtype: ((global type*)data)[offset] = (type)value; break;
  switch (dtype) {
    INTEGER_DTYPES(STORE_AS)
    STORE_AS(DTYPE_f32, float)
#if IS_DOUBLE
    STORE_AS(DTYPE_f64, double)
#endif
    case DTYPE_f16: vstore_half((float)value, offset, (global half*)data); break;
    case DTYPE_bf16: ((global ushort*)data)[offset] = to_bf16((float)value); break;
    default: data[offset] = value != 0;  // DTYPE_bool
  }
}

// Entry 0 of a plan (index_plan.h) holds the rank and the number of work items. Entry 1 + a holds
// the size of axis a and the index of its first row. Each position on an axis has one row.
#define RANK(plan) (plan[0].x)
#define ITEM_COUNT(plan) (plan[0].y)

// Returns the row of `axis` for a work item, and divides `*item` by the size of the axis. Must be
// called for each axis, from the innermost to the outermost.
int4 pop_axis_row(global const int4* plan, int axis, int* item) {
  const int4 header = plan[1 + axis];
  const int position = *item % header.x;
  *item /= header.x;
  return plan[header.y + position];
}

// Returns the offsets of a work item's element in up to four tensors.
int4 compute_offsets(global const int4* plan, int item) {
  int4 offsets = 0;
  for (int axis = RANK(plan) - 1; axis >= 0; --axis) offsets += pop_axis_row(plan, axis, &item);
  return offsets;
}
