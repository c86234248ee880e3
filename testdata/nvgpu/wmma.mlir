// The gpu.subgroup_mma operations, which lower to wmma, over two steps of K.

// UNSUPPORTED: mlir16, mlir19
// RUN: mlir-opt %s -gpu-lower-to-nvvm-pipeline="cubin-chip=sm_80 cubin-features=+ptx71 cubin-format=%gpu_compilation_format" \
// RUN: | mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime --shared-libs=%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

func.func private @rand() -> i32

// An integer from -8 to 7: exact in every type, as are sums of products.
func.func @random() -> f32 {
  %sixteen = arith.constant 16 : i32
  %eight = arith.constant 8 : i32
  %bits = call @rand() : () -> i32
  %low = arith.remui %bits, %sixteen : i32
  %centred = arith.subi %low, %eight : i32
  %value = arith.sitofp %centred : i32 to f32
  return %value : f32
}

func.func @tally(%count: index, %got: f32, %want: f32) -> index {
  %same = arith.cmpf oeq, %got, %want : f32
  %one = arith.index_castui %same : i1 to index
  %sum = arith.addi %count, %one : index
  return %sum : index
}

func.func @matrix_f16(%rows: index, %cols: index) -> memref<?x?xf16> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.alloc(%rows, %cols) {alignment = 256} : memref<?x?xf16>
  %m_any = memref.cast %m : memref<?x?xf16> to memref<*xf16>
  gpu.host_register %m_any : memref<*xf16>
  scf.for %i = %c0 to %rows step %c1 {
    scf.for %j = %c0 to %cols step %c1 {
      %wide = func.call @random() : () -> f32
      %value = arith.truncf %wide : f32 to f16
      memref.store %value, %m[%i, %j] : memref<?x?xf16>
    }
  }
  return %m : memref<?x?xf16>
}

func.func @matrix_f32(%rows: index, %cols: index) -> memref<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.alloc(%rows, %cols) {alignment = 256} : memref<?x?xf32>
  %m_any = memref.cast %m : memref<?x?xf32> to memref<*xf32>
  gpu.host_register %m_any : memref<*xf32>
  scf.for %i = %c0 to %rows step %c1 {
    scf.for %j = %c0 to %cols step %c1 {
      %value = func.call @random() : () -> f32
      memref.store %value, %m[%i, %j] : memref<?x?xf32>
    }
  }
  return %m : memref<?x?xf32>
}

// Prints how many elements of D are those of A*B + C.
func.func @check(%a: memref<?x?xf16>, %b: memref<?x?xf16>, %c: memref<?x?xf32>, %d: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.dim %d, %c0 : memref<?x?xf32>
  %n = memref.dim %d, %c1 : memref<?x?xf32>
  %k = memref.dim %a, %c1 : memref<?x?xf16>
  %right = scf.for %i = %c0 to %m step %c1 iter_args(%above = %c0) -> index {
    %through = scf.for %j = %c0 to %n step %c1 iter_args(%count = %above) -> index {
      %start = memref.load %c[%i, %j] : memref<?x?xf32>
      %want = scf.for %p = %c0 to %k step %c1 iter_args(%sum = %start) -> f32 {
        %x = memref.load %a[%i, %p] : memref<?x?xf16>
        %y = memref.load %b[%p, %j] : memref<?x?xf16>
        %wideX = arith.extf %x : f16 to f32
        %wideY = arith.extf %y : f16 to f32
        %product = arith.mulf %wideX, %wideY : f32
        %next = arith.addf %sum, %product : f32
        scf.yield %next : f32
      }
      %got = memref.load %d[%i, %j] : memref<?x?xf32>
      %next = func.call @tally(%count, %got, %want) : (index, f32, f32) -> index
      scf.yield %next : index
    }
    scf.yield %through : index
  }
  vector.print %right : index
  return
}

func.func @m16n16k16() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %a = call @matrix_f16(%c16, %c32) : (index, index) -> memref<?x?xf16>
  %b = call @matrix_f16(%c32, %c16) : (index, index) -> memref<?x?xf16>
  %c = call @matrix_f32(%c16, %c16) : (index, index) -> memref<?x?xf32>
  %d = call @matrix_f32(%c16, %c16) : (index, index) -> memref<?x?xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %start = gpu.subgroup_mma_load_matrix %c[%c0, %c0] {leadDimension = 16 : index} : memref<?x?xf32> -> !gpu.mma_matrix<16x16xf32, "COp">
    %x0 = gpu.subgroup_mma_load_matrix %a[%c0, %c0] {leadDimension = 32 : index} : memref<?x?xf16> -> !gpu.mma_matrix<16x16xf16, "AOp">
    %y0 = gpu.subgroup_mma_load_matrix %b[%c0, %c0] {leadDimension = 16 : index} : memref<?x?xf16> -> !gpu.mma_matrix<16x16xf16, "BOp">
    %half = gpu.subgroup_mma_compute %x0, %y0, %start : !gpu.mma_matrix<16x16xf16, "AOp">, !gpu.mma_matrix<16x16xf16, "BOp"> -> !gpu.mma_matrix<16x16xf32, "COp">
    %x1 = gpu.subgroup_mma_load_matrix %a[%c0, %c16] {leadDimension = 32 : index} : memref<?x?xf16> -> !gpu.mma_matrix<16x16xf16, "AOp">
    %y1 = gpu.subgroup_mma_load_matrix %b[%c16, %c0] {leadDimension = 16 : index} : memref<?x?xf16> -> !gpu.mma_matrix<16x16xf16, "BOp">
    %total = gpu.subgroup_mma_compute %x1, %y1, %half : !gpu.mma_matrix<16x16xf16, "AOp">, !gpu.mma_matrix<16x16xf16, "BOp"> -> !gpu.mma_matrix<16x16xf32, "COp">
    gpu.subgroup_mma_store_matrix %total, %d[%c0, %c0] {leadDimension = 16 : index} : !gpu.mma_matrix<16x16xf32, "COp">, memref<?x?xf32>
    gpu.terminator
  }
  call @check(%a, %b, %c, %d) : (memref<?x?xf16>, memref<?x?xf16>, memref<?x?xf32>, memref<?x?xf32>) -> ()
  return
}

func.func @m32n8k16() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %a = call @matrix_f16(%c32, %c32) : (index, index) -> memref<?x?xf16>
  %b = call @matrix_f16(%c32, %c8) : (index, index) -> memref<?x?xf16>
  %c = call @matrix_f32(%c32, %c8) : (index, index) -> memref<?x?xf32>
  %d = call @matrix_f32(%c32, %c8) : (index, index) -> memref<?x?xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %start = gpu.subgroup_mma_load_matrix %c[%c0, %c0] {leadDimension = 8 : index} : memref<?x?xf32> -> !gpu.mma_matrix<32x8xf32, "COp">
    %x0 = gpu.subgroup_mma_load_matrix %a[%c0, %c0] {leadDimension = 32 : index} : memref<?x?xf16> -> !gpu.mma_matrix<32x16xf16, "AOp">
    %y0 = gpu.subgroup_mma_load_matrix %b[%c0, %c0] {leadDimension = 8 : index} : memref<?x?xf16> -> !gpu.mma_matrix<16x8xf16, "BOp">
    %half = gpu.subgroup_mma_compute %x0, %y0, %start : !gpu.mma_matrix<32x16xf16, "AOp">, !gpu.mma_matrix<16x8xf16, "BOp"> -> !gpu.mma_matrix<32x8xf32, "COp">
    %x1 = gpu.subgroup_mma_load_matrix %a[%c0, %c16] {leadDimension = 32 : index} : memref<?x?xf16> -> !gpu.mma_matrix<32x16xf16, "AOp">
    %y1 = gpu.subgroup_mma_load_matrix %b[%c16, %c0] {leadDimension = 8 : index} : memref<?x?xf16> -> !gpu.mma_matrix<16x8xf16, "BOp">
    %total = gpu.subgroup_mma_compute %x1, %y1, %half : !gpu.mma_matrix<32x16xf16, "AOp">, !gpu.mma_matrix<16x8xf16, "BOp"> -> !gpu.mma_matrix<32x8xf32, "COp">
    gpu.subgroup_mma_store_matrix %total, %d[%c0, %c0] {leadDimension = 8 : index} : !gpu.mma_matrix<32x8xf32, "COp">, memref<?x?xf32>
    gpu.terminator
  }
  call @check(%a, %b, %c, %d) : (memref<?x?xf16>, memref<?x?xf16>, memref<?x?xf32>, memref<?x?xf32>) -> ()
  return
}

func.func @main() {
  // CHECK: 256
  call @m16n16k16() : () -> ()
  // CHECK-NEXT: 256
  call @m32n8k16() : () -> ()
  return
}
