// A sparse matrix times a vector, on the host, in cuSPARSE and in a kernel.

// UNSUPPORTED: mlir19
// RUN: cuasync run %s --input '2x3xf64=[0 2 0][3 0 4]' --input '3xf64=1 10 100' --expect '2xf64=20 403'
// RUN: cuasync run %s --input '2x3xf64=[0 2 0][3 0 4]' --input '3xf64=1 10 100' --expect '2xf64=20 403' --sparse-gpu library
// RUN: cuasync run %s --input '2x3xf64=[0 2 0][3 0 4]' --input '3xf64=1 10 100' --expect '2xf64=20 403' --sparse-gpu kernels
// RUN: cuasync lower %s --sparse-gpu library | grep -c mgpuSpMV
// RUN: cuasync lower %s --sparse-gpu kernels | grep -c gpu.launch_func

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>

func.func @product(%dense: tensor<2x3xf64>, %x: tensor<3xf64>) -> tensor<2xf64> {
  %a = sparse_tensor.convert %dense : tensor<2x3xf64> to tensor<2x3xf64, #csr>
  %zeros = arith.constant dense<0.0> : tensor<2xf64>
  %y = linalg.matvec ins(%a, %x : tensor<2x3xf64, #csr>, tensor<3xf64>) outs(%zeros : tensor<2xf64>) -> tensor<2xf64>
  return %y : tensor<2xf64>
}
