// One kernel for the three nodes of specs/SwiGLU.json.
kernel void swiglu(global const float* gate, global const float* up, global float* y, int count) {
  const int i = get_global_id(0);
  if (i < count) y[i] = gate[i] * (1 / (1 + exp(-gate[i]))) * up[i];
}
