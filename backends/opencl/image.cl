// The kernels that write tensors in the layout image2d, which has four channels in each texel,
// width W * ceil(C / 4) and height N * H. Every kernel can read such an image with LOAD.
#if IMAGES && IS_FLOAT && !IS_DOUBLE

#define DECLARE_TEXEL(y)                                                         \
  const int width = get_image_width(y);                                          \
  const int2 texel = (int2)(get_global_id(0) % width, get_global_id(0) / width); \
  if (texel.y >= get_image_height(y)) return

// Requires images of the same shape. Rounds to f16 explicitly, because write_imagef() may round
// toward zero.
kernel void map_texels(write_only image2d_t y, read_only image2d_t a, read_only image2d_t b, int op,
                       T alpha, T beta, int channel_count, int column_count) {
  DECLARE_TEXEL(y);
  float4 result = apply_vector(op, read_imagef(a, kSampler, texel), read_imagef(b, kSampler, texel),
                               alpha, beta);
  if (get_image_channel_data_type(y) == CLK_HALF_FLOAT) {
    ushort4 halves;
    vstore_half4(result, 0, (half*)&halves);
    result = vload_half4(0, (half*)&halves);
  }
  write_imagef(
      y, texel,
      texel.x / column_count * 4 + (int4)(0, 1, 2, 3) < channel_count ? result : (float4)0);
}

// Copies a buffer in the layout image2d, which another kernel has written, to an image.
kernel void to_image(write_only image2d_t y, global uchar* x, int dtype) {
  DECLARE_TEXEL(y);
  const int item = get_global_id(0);
  write_imagef(y, texel,
               dtype == DTYPE_f16 ? vload_half4(item, (global const half*)(x + CANARY_SIZE))
                                  : vload4(item, (global const float*)(x + CANARY_SIZE)));
}

#endif
