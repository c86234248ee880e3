// The nvgpu.warpgroup operations on random matrices that TMA loads with the
// 128-byte swizzle: two wgmma tiles of M in f16, and two swizzle atoms of N.

// UNSUPPORTED: mlir16, mlir19
// RUN: mlir-opt %s -gpu-lower-to-nvvm-pipeline="cubin-chip=sm_90a cubin-features=+ptx80 cubin-format=%gpu_compilation_format" \
// RUN: | mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime --shared-libs=%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

!barriers = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>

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

!tileA = memref<128x64xf16, 3>
!tileB = memref<64x128xf16, 3>
!boxB = memref<64x64xf16, 3>
!mapA = !nvgpu.tensormap.descriptor<tensor = !tileA, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!mapB = !nvgpu.tensormap.descriptor<tensor = !boxB, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!sum = !nvgpu.warpgroup.accumulator<fragmented = vector<128x128xf32>>
memref.global "private" @tileA : !tileA {alignment = 1024}
memref.global "private" @tileB : memref<16384xi8, 3> {alignment = 1024}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %c8192 = arith.constant 8192 : index
  %c32768 = arith.constant 32768 : index
  %a = call @matrix_f16(%c128, %c64) : (index, index) -> memref<?x?xf16>
  %b = call @matrix_f16(%c64, %c128) : (index, index) -> memref<?x?xf16>
  %d = call @matrix_f32(%c128, %c128) : (index, index) -> memref<?x?xf32>
  %anyA = memref.cast %a : memref<?x?xf16> to memref<*xf16>
  %anyB = memref.cast %b : memref<?x?xf16> to memref<*xf16>
  %mapA = nvgpu.tma.create.descriptor %anyA box[%c128, %c64] : memref<*xf16> -> !mapA
  %mapB = nvgpu.tma.create.descriptor %anyB box[%c64, %c64] : memref<*xf16> -> !mapB
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    %sa = memref.get_global @tileA : !tileA
    %bytes = memref.get_global @tileB : memref<16384xi8, 3>
    %sb = memref.view %bytes[%c0][] : memref<16384xi8, 3> to !tileB
    %leader = arith.cmpi eq, %tid, %c0 : index
    %barriers = nvgpu.mbarrier.create -> !barriers
    nvgpu.mbarrier.init %barriers[%c0], %c1, predicate = %leader : !barriers
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
    gpu.barrier
    scf.if %leader {
      nvgpu.mbarrier.arrive.expect_tx %barriers[%c0], %c32768 : !barriers
      nvgpu.tma.async.load %mapA[%c0, %c0], %barriers[%c0] to %sa : !mapA, !barriers -> !tileA
      %left = memref.view %bytes[%c0][] : memref<16384xi8, 3> to !boxB
      nvgpu.tma.async.load %mapB[%c0, %c0], %barriers[%c0] to %left : !mapB, !barriers -> !boxB
      %right = memref.view %bytes[%c8192][] : memref<16384xi8, 3> to !boxB
      nvgpu.tma.async.load %mapB[%c64, %c0], %barriers[%c0] to %right : !mapB, !barriers -> !boxB
    }
    %even = arith.constant false
    %ticks = arith.constant 10000000 : index
    nvgpu.mbarrier.try_wait.parity %barriers[%c0], %even, %ticks : !barriers
    %x = nvgpu.warpgroup.generate.descriptor %sa, %mapA : !tileA, !mapA -> !nvgpu.warpgroup.descriptor<tensor = !tileA>
    %y = nvgpu.warpgroup.generate.descriptor %sb, %mapB : !tileB, !mapB -> !nvgpu.warpgroup.descriptor<tensor = !tileB>
    %zero = nvgpu.warpgroup.mma.init.accumulator -> !sum
    %sum = nvgpu.warpgroup.mma %x, %y, %zero {transposeB, waitGroup = 0} : <tensor = !tileA>, <tensor = !tileB>, !sum -> !sum
    %out = memref.cast %d : memref<?x?xf32> to memref<128x128xf32>
    nvgpu.warpgroup.mma.store %sum, %out : !sum to memref<128x128xf32>
    gpu.terminator
  }
  // CHECK: 16384
  call @check(%a, %b, %d) : (memref<?x?xf16>, memref<?x?xf16>, memref<?x?xf32>) -> ()
  return
}
