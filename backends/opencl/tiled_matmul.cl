// The tiled matrix product of dense row-major f32 matrices.

#if IS_FLOAT && !IS_DOUBLE && !IMAGES
#define TILE_SIZE 128
#define TILE_DEPTH 16

// A work group of 256 items computes TILE_SIZE by TILE_SIZE elements of y. Each work item computes
// four blocks of 4 by 4 elements.
__attribute__((reqd_work_group_size(256, 1, 1))) kernel void matmul_tiles(TENSOR(y), TENSOR(a),
                                                                          TENSOR(b), int m, int k,
                                                                          int n) {
  // The padding vector in each row of `a_tile` avoids local memory bank conflicts.
  local float4 a_tile[TILE_DEPTH][TILE_SIZE / 4 + 1];
  local float4 b_tile[TILE_DEPTH][TILE_SIZE / 4];
  global const float* a_data = (global const float*)(a + CANARY_SIZE);
  global const float* b_data = (global const float*)(b + CANARY_SIZE);
  const int item = get_local_id(0);
  const int tiles_per_row = (n + TILE_SIZE - 1) / TILE_SIZE;
  const int first_row = get_group_id(0) / tiles_per_row * TILE_SIZE;
  const int first_column = get_group_id(0) % tiles_per_row * TILE_SIZE;
  float8 sums[8];
#pragma unroll
  for (int i = 0; i < 8; ++i) sums[i] = 0;
  for (int start = 0; start < k; start += TILE_DEPTH) {
#pragma unroll
    for (int i = 0; i < TILE_SIZE * TILE_DEPTH / 256; ++i) {
      const int index = item + 256 * i;
      const int row = first_row + index / TILE_DEPTH;
      const int column = first_column + index % TILE_SIZE;
      const int a_depth = start + index % TILE_DEPTH;
      const int b_depth = start + index / TILE_SIZE;
      ((local float*)a_tile[index % TILE_DEPTH])[index / TILE_DEPTH] =
          row < m && a_depth < k ? a_data[row * k + a_depth] : 0;
      ((local float*)b_tile[index / TILE_SIZE])[index % TILE_SIZE] =
          column < n && b_depth < k ? b_data[b_depth * n + column] : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 4
    for (int p = 0; p < TILE_DEPTH; ++p) {
      const float4 upper = a_tile[p][item / 16];
      const float4 lower = a_tile[p][item / 16 + 16];
      const float8 row = (float8)(b_tile[p][item % 16], b_tile[p][item % 16 + 16]);
      sums[0] += upper.x * row;
      sums[1] += upper.y * row;
      sums[2] += upper.z * row;
      sums[3] += upper.w * row;
      sums[4] += lower.x * row;
      sums[5] += lower.y * row;
      sums[6] += lower.z * row;
      sums[7] += lower.w * row;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const int row = first_row + i / 4 * 64 + item / 16 * 4 + i % 4;
    float row_sums[8];
    vstore8(sums[i], 0, row_sums);
#pragma unroll
    for (int j = 0; j < 8; ++j) {
      const int column = first_column + j / 4 * 64 + item % 16 * 4 + j % 4;
      if (row < m && column < n) ((global float*)(y + CANARY_SIZE))[row * n + column] = row_sums[j];
    }
  }
}
#endif
