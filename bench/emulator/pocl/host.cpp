// Runs one kernel of kernels.cl: through OpenCL if built with -DOPENCL, else through CUDA's driver API.
//
// usage: host                          lists the kernels
//        host PROGRAM KERNEL RESULT    PROGRAM is OpenCL C or PTX
//
// It prints the milliseconds from the program's text to the end of a first launch, and then
// those of one more launch for each line of input. At the end of input, the kernel's output
// must agree with the file RESULT, or becomes that file if there is none.
#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <functional>
#include <iostream>
#include <random>
#include <sstream>
#include <string>
#include <variant>
#include <vector>

using Words = std::vector<uint32_t>;  // a buffer of any type

struct Launch {
  size_t threads[2], group[2];
  enum Kind { Ints, Floats, Doubles } output;
  std::vector<std::variant<Words, int>> arguments;  // the first is the output
};

[[noreturn]] static void fail(const std::string &why) {
  std::cerr << "host: " << why << "\n";
  std::exit(1);
}

#define CHECK(call) \
  if (int status = (call)) fail(#call " returned " + std::to_string(status))

#ifdef OPENCL
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

class Device {
  cl_device_id device;
  cl_context context;
  cl_command_queue queue;
  cl_kernel kernel;
  std::vector<cl_mem> buffers;
  const Launch &launch;

 public:
  explicit Device(Launch &l) : launch(l) {
    cl_platform_id platform;
    CHECK(clGetPlatformIDs(1, &platform, nullptr));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr));
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    queue = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
    for (auto &argument : l.arguments) {
      Words *w = std::get_if<Words>(&argument);
      buffers.push_back(w ? clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4 * w->size(), w->data(), nullptr) : nullptr);
    }
  }
  void load(const char *text, const char *name) {
    cl_program program = clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
    CHECK(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
    kernel = clCreateKernel(program, name, nullptr);
    for (size_t i = 0; i < buffers.size(); i++) {
      const int *n = std::get_if<int>(&launch.arguments[i]);
      CHECK(n ? clSetKernelArg(kernel, i, sizeof *n, n) : clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]));
    }
  }
  void run() {
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 2, nullptr, launch.threads, launch.group, 0, nullptr, nullptr));
    CHECK(clFinish(queue));
  }
  void read(Words &out) {
    CHECK(clEnqueueReadBuffer(queue, buffers[0], CL_TRUE, 0, 4 * out.size(), out.data(), 0, nullptr, nullptr));
  }
};
#else
#include <cuda.h>

class Device {
  CUfunction kernel;
  std::vector<CUdeviceptr> buffers;
  std::vector<void *> parameters;
  const Launch &launch;

 public:
  explicit Device(Launch &l) : buffers(l.arguments.size()), launch(l) {
    CUcontext context;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    for (size_t i = 0; i < buffers.size(); i++)
      if (Words *w = std::get_if<Words>(&l.arguments[i])) {
        CHECK(cuMemAlloc(&buffers[i], 4 * w->size()));
        CHECK(cuMemcpyHtoD(buffers[i], w->data(), 4 * w->size()));
        parameters.push_back(&buffers[i]);
      } else {
        parameters.push_back(&std::get<int>(l.arguments[i]));
      }
    CHECK(cuCtxSynchronize());
  }
  void load(const char *text, const char *name) {
    CUmodule module;
    CHECK(cuModuleLoadData(&module, text));
    CHECK(cuModuleGetFunction(&kernel, module, name));
  }
  void run() {
    const size_t *all = launch.threads, *group = launch.group;
    CHECK(cuLaunchKernel(kernel, all[0] / group[0], all[1] / group[1], 1, group[0], group[1], 1, 0, nullptr,
                         parameters.data(), nullptr));
    CHECK(cuCtxSynchronize());
  }
  void read(Words &out) { CHECK(cuMemcpyDtoH(out.data(), buffers[0], 4 * out.size())); }
};
#endif

// Inputs are the same in every process, since the seed is.
static std::minstd_rand generator;

static Words ints(size_t n, uint32_t below) {
  Words w(n);
  for (auto &x : w) x = generator() % below;
  return w;
}

static Words floats(size_t n, float low = -1, float high = 1) {
  Words w(n);
  for (auto &x : w) x = std::bit_cast<uint32_t>(low + (high - low) * (generator() % 65536) / 65536);
  return w;
}

static Words doubles(size_t n) {
  Words w(2 * n);
  for (size_t i = 0; i < n; i++) {
    double x = generator() % 65536 / 65536.0;
    std::memcpy(&w[2 * i], &x, sizeof x);
  }
  return w;
}

// Where each of n sparse rows starts, and the last ends. A row has 0 to 31 entries.
static Words starts(size_t n) {
  Words w(n + 1);
  for (size_t i = 0; i < n; i++) w[i + 1] = w[i] + generator() % 32;
  return w;
}

// An output that no kernel would leave as it is: NaN as a float, -1 as an int.
static Words blank(size_t n) { return Words(n, ~0u); }

static const std::vector<std::pair<std::string, std::function<Launch()>>> kernels = {
    {"sgemm_tiled", [] {
       const int n = 768;
       return Launch{{n / 4, n / 4}, {16, 16}, Launch::Floats, {blank(n * n), floats(n * n), floats(n * n), n}};
     }},
    {"softmax", [] {
       const int rows = 1024, n = 2048;
       return Launch{{rows * 256, 1}, {256, 1}, Launch::Floats, {blank(rows * n), floats(rows * n, -4, 4), n}};
     }},
    {"conv2d", [] {
       const int n = 4096;
       return Launch{{n, n}, {32, 8}, Launch::Floats, {blank(n * n), floats((n + 4) * (n + 4)), floats(25), n}};
     }},
    {"transpose", [] {
       const int n = 4000;
       return Launch{{n, n / 4}, {32, 8}, Launch::Floats, {blank(n * n), floats(n * n), n}};
     }},
    {"spmv", [] {
       const int n = 1 << 19;
       Words start = starts(n);
       return Launch{{n, 1}, {256, 1}, Launch::Floats,
                     {blank(n), start, ints(start[n], n), floats(start[n]), floats(n)}};
     }},
    {"bitonic", [] {
       const int n = 1 << 20;
       return Launch{{n / 2, 1}, {256, 1}, Launch::Ints, {blank(n), ints(n, 1 << 30)}};
     }},
    {"saxpy4", [] {
       const int n = 1 << 21;
       return Launch{{n, 1}, {256, 1}, Launch::Floats, {blank(4 * n), floats(4 * n), floats(4 * n), n}};
     }},
    {"sgemm_naive", [] {
       const int n = 512;
       return Launch{{n, n}, {16, 16}, Launch::Floats, {blank(n * n), floats(n * n), floats(n * n), n}};
     }},
    {"stencil_f64", [] {
       const int n = 2048;
       return Launch{{n, n}, {16, 16}, Launch::Doubles, {blank(2 * n * n), doubles(n * n), n}};
     }},
    {"blur_u8", [] {
       const int n = 2048;
       return Launch{{n, n}, {32, 8}, Launch::Ints, {blank(n * n / 4), ints(n * n / 4, 1 << 30), n}};
     }},
    {"dot_product", [] {
       const int n = 1 << 23;
       return Launch{{512 * 256, 1}, {256, 1}, Launch::Floats, {blank(512), floats(n), floats(n), n}};
     }},
    {"scan", [] {
       const int n = 1 << 22;
       return Launch{{n, 1}, {256, 1}, Launch::Ints, {blank(n), ints(n, 1000)}};
     }},
    {"histogram", [] {
       const int n = 1 << 23;
       return Launch{{n / 16, 1}, {256, 1}, Launch::Ints, {blank(n / 16), ints(n, 1 << 30)}};
     }},
    {"black_scholes", [] {
       const int n = 1 << 21;
       return Launch{{n, 1}, {256, 1}, Launch::Floats, {blank(n), floats(n, 5, 30), floats(n, 1, 100), floats(n, 0.25, 10)}};
     }},
    {"mandelbrot", [] {
       const int n = 768;
       return Launch{{n, n}, {16, 16}, Launch::Ints, {blank(n * n), n}};
     }},
    {"nbody", [] {
       const int n = 4096;
       return Launch{{n, 1}, {128, 1}, Launch::Floats, {blank(n), floats(4 * n), n}};
     }},
    {"median", [] {
       const int n = 1 << 19;
       return Launch{{n, 1}, {256, 1}, Launch::Ints, {blank(n), ints(n + 8, 1 << 30), 9}};
     }},
    {"four_sources", [] {
       const int n = 1 << 21;
       return Launch{{n, 1}, {256, 1}, Launch::Floats, {blank(n), floats(n), floats(n), floats(n), floats(n)}};
     }},
};

static std::string contents(const char *path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) fail(std::string("cannot read ") + path);
  return (std::ostringstream() << file.rdbuf()).str();
}

// Ints must be equal, and floats within 1e-4 of their own size plus the mean size.
static void verify(const Words &got, const std::string &saved, Launch::Kind kind) {
  if (saved.size() != 4 * got.size()) fail("the saved result has another size");
  Words want(got.size());
  std::memcpy(want.data(), saved.data(), saved.size());
  // The upper word of a double has digits enough.
  size_t step = kind == Launch::Doubles ? 2 : 1;
  auto real = [=](uint32_t w) { return step == 2 ? std::bit_cast<double>(uint64_t{w} << 32) : std::bit_cast<float>(w); };
  double mean = 0;
  for (size_t i = step - 1; i < want.size(); i += step) mean += std::fabs(real(want[i])) * step / want.size();
  for (size_t i = step - 1; i < got.size(); i += step) {
    double a = real(got[i]), b = real(want[i]);
    bool close = kind == Launch::Ints ? got[i] == want[i] : std::fabs(a - b) <= 1e-4 * (std::fabs(b) + mean);
    if (!close || got[i] == ~0u) fail("element " + std::to_string(i) + " differs or was not written");
  }
}

static void report(const std::function<void()> &work) {
  auto start = std::chrono::steady_clock::now();
  work();
  std::cout << std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count() << std::endl;
}

int main(int argc, char **argv) {
  if (argc != 4) {
    for (auto &kernel : kernels) std::cout << kernel.first << "\n";
    return argc != 1;
  }
  auto found = std::ranges::find_if(kernels, [&](auto &kernel) { return kernel.first == argv[2]; });
  if (found == kernels.end()) fail("no such kernel");
  Launch launch = found->second();
  Words &out = std::get<Words>(launch.arguments[0]);
  std::string text = contents(argv[1]);
  Device device(launch);

  report([&] { device.load(text.c_str(), argv[2]), device.run(); });
  for (std::string line; std::getline(std::cin, line);) report([&] { device.run(); });

  device.read(out);
  if (!std::ifstream(argv[3])) std::ofstream(argv[3], std::ios::binary).write((char *)out.data(), 4 * out.size());
  verify(out, contents(argv[3]), launch.output);
}
