template <typename T> __global__ void ramp(T *out, T step) { out[threadIdx.x] = step * threadIdx.x; }

template __global__ void ramp<float>(float *, float);
