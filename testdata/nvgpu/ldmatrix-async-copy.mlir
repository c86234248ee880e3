// A 16x64 by 64x8 product in the Ampere style. nvgpu.device_async_copy brings each
// half of K to shared memory as its own group, and the first half is used while the
// second may be in flight. nvgpu.ldmatrix reads A as it is and B transposed.
// The copies of A take only 4 of their last 8 elements, and must zero the others.

// UNSUPPORTED: mlir16, mlir19
// RUN: mlir-opt %s -gpu-lower-to-nvvm-pipeline="cubin-chip=sm_80 cubin-features=+ptx71 cubin-format=%gpu_compilation_format" \
// RUN: | mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime --shared-libs=%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

!tileA = memref<16x64xf16, 3>
!tileB = memref<64x8xf16, 3>
memref.global "private" @tileA : !tileA {alignment = 16}
memref.global "private" @tileB : !tileB {alignment = 16}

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

// Prints how many elements of D are those of A*B.
func.func @check(%a: memref<?x?xf16>, %b: memref<?x?xf16>, %d: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %start = arith.constant 0.0 : f32
  %m = memref.dim %d, %c0 : memref<?x?xf32>
  %n = memref.dim %d, %c1 : memref<?x?xf32>
  %k = memref.dim %a, %c1 : memref<?x?xf16>
  %right = scf.for %i = %c0 to %m step %c1 iter_args(%above = %c0) -> index {
    %through = scf.for %j = %c0 to %n step %c1 iter_args(%count = %above) -> index {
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

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %c60 = arith.constant 60 : index
  %c64 = arith.constant 64 : index
  %a = call @matrix_f16(%c16, %c64) : (index, index) -> memref<?x?xf16>
  %b = call @matrix_f16(%c64, %c8) : (index, index) -> memref<?x?xf16>
  %d = call @matrix_f32(%c16, %c8) : (index, index) -> memref<?x?xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %sa = memref.get_global @tileA : !tileA
    %sb = memref.get_global @tileB : !tileB
    %row = affine.apply affine_map<(t) -> (t mod 16)>(%tid)
    %col0 = affine.apply affine_map<(t) -> (t floordiv 16 * 8)>(%tid)
    %col1 = affine.apply affine_map<(t) -> (t floordiv 16 * 8 + 16)>(%tid)
    %col2 = affine.apply affine_map<(t) -> (t floordiv 16 * 8 + 32)>(%tid)
    %col3 = affine.apply affine_map<(t) -> (t floordiv 16 * 8 + 48)>(%tid)
    %lower = arith.addi %tid, %c32 : index
    %last = arith.cmpi uge, %tid, %c16 : index
    %taken = arith.select %last, %c4, %c8 : index

    %a0 = nvgpu.device_async_copy %a[%row, %col0], %sa[%row, %col0], 8 : memref<?x?xf16> to !tileA
    %a1 = nvgpu.device_async_copy %a[%row, %col1], %sa[%row, %col1], 8 {bypassL1} : memref<?x?xf16> to !tileA
    %b0 = nvgpu.device_async_copy %b[%tid, %c0], %sb[%tid, %c0], 4 : memref<?x?xf16> to !tileB
    %b1 = nvgpu.device_async_copy %b[%tid, %c4], %sb[%tid, %c4], 4 : memref<?x?xf16> to !tileB
    %first = nvgpu.device_async_create_group %a0, %a1, %b0, %b1
    %a2 = nvgpu.device_async_copy %a[%row, %col2], %sa[%row, %col2], 8 : memref<?x?xf16> to !tileA
    %a3 = nvgpu.device_async_copy %a[%row, %col3], %sa[%row, %col3], 8, %taken : memref<?x?xf16> to !tileA
    %b2 = nvgpu.device_async_copy %b[%lower, %c0], %sb[%lower, %c0], 8 : memref<?x?xf16> to !tileB
    %second = nvgpu.device_async_create_group %a2, %a3, %b2

    nvgpu.device_async_wait %first {numGroups = 1 : i32}
    gpu.barrier
    %sum0 = arith.constant dense<0.0> : vector<2x2xf32>
    %x0 = nvgpu.ldmatrix %sa[%row, %col0] {numTiles = 4 : i32, transpose = false} : !tileA -> vector<4x2xf16>
    %y0 = nvgpu.ldmatrix %sb[%row, %c0] {numTiles = 2 : i32, transpose = true} : !tileB -> vector<2x2xf16>
    %sum1 = nvgpu.mma.sync(%x0, %y0, %sum0) {mmaShape = [16, 8, 16]} : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf32>) -> vector<2x2xf32>
    %k1 = affine.apply affine_map<(r) -> (r + 16)>(%row)
    %x1 = nvgpu.ldmatrix %sa[%row, %col1] {numTiles = 4 : i32, transpose = false} : !tileA -> vector<4x2xf16>
    %y1 = nvgpu.ldmatrix %sb[%k1, %c0] {numTiles = 2 : i32, transpose = true} : !tileB -> vector<2x2xf16>
    %sum2 = nvgpu.mma.sync(%x1, %y1, %sum1) {mmaShape = [16, 8, 16]} : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf32>) -> vector<2x2xf32>

    nvgpu.device_async_wait %second
    gpu.barrier
    %k2 = affine.apply affine_map<(r) -> (r + 32)>(%row)
    %x2 = nvgpu.ldmatrix %sa[%row, %col2] {numTiles = 4 : i32, transpose = false} : !tileA -> vector<4x2xf16>
    %y2 = nvgpu.ldmatrix %sb[%k2, %c0] {numTiles = 2 : i32, transpose = true} : !tileB -> vector<2x2xf16>
    %sum3 = nvgpu.mma.sync(%x2, %y2, %sum2) {mmaShape = [16, 8, 16]} : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf32>) -> vector<2x2xf32>
    %k3 = affine.apply affine_map<(r) -> (r + 48)>(%row)
    %x3 = nvgpu.ldmatrix %sa[%row, %col3] {numTiles = 4 : i32, transpose = false} : !tileA -> vector<4x2xf16>
    %y3 = nvgpu.ldmatrix %sb[%k3, %c0] {numTiles = 2 : i32, transpose = true} : !tileB -> vector<2x2xf16>
    %sum4 = nvgpu.mma.sync(%x3, %y3, %sum3) {mmaShape = [16, 8, 16]} : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf32>) -> vector<2x2xf32>

    %i0 = affine.apply affine_map<(t) -> (t floordiv 4)>(%tid)
    %i1 = arith.addi %i0, %c8 : index
    %j = affine.apply affine_map<(t) -> (t mod 4 * 2)>(%tid)
    %d0 = vector.extract %sum4[0] : vector<2xf32> from vector<2x2xf32>
    %d1 = vector.extract %sum4[1] : vector<2xf32> from vector<2x2xf32>
    vector.store %d0, %d[%i0, %j] : memref<?x?xf32>, vector<2xf32>
    vector.store %d1, %d[%i1, %j] : memref<?x?xf32>, vector<2xf32>
    gpu.terminator
  }
  %zeros = arith.constant dense<0.0> : vector<4xf16>
  scf.for %i = %c0 to %c16 step %c1 {
    vector.store %zeros, %a[%i, %c60] : memref<?x?xf16>, vector<4xf16>
  }
  // CHECK: 128
  call @check(%a, %b, %d) : (memref<?x?xf16>, memref<?x?xf16>, memref<?x?xf32>) -> ()
  return
}
