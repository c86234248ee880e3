// The nvgpu.tma operations in ranks 1 to 5 and with each swizzle. Each kernel loads
// a box that overhangs a random tensor, shows shared memory to the host, and stores
// the box elsewhere, overhanging again. Coordinates go innermost first.

// UNSUPPORTED: mlir16, mlir19
// RUN: mlir-opt %s -gpu-lower-to-nvvm-pipeline="cubin-chip=sm_90 cubin-features=+ptx83 cubin-format=%gpu_compilation_format" \
// RUN: | mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime --shared-libs=%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

!five = vector<5xindex>
!barriers = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>

func.func private @rand() -> i32

func.func @tally(%count: index, %got: f32, %want: f32) -> index {
  %same = arith.cmpf oeq, %got, %want : f32
  %one = arith.index_castui %same : i1 to index
  %sum = arith.addi %count, %one : index
  return %sum : index
}

func.func @random(%n: index) -> memref<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.alloc(%n) {alignment = 256} : memref<?xf32>
  %m_any = memref.cast %m : memref<?xf32> to memref<*xf32>
  gpu.host_register %m_any : memref<*xf32>
  scf.for %i = %c0 to %n step %c1 {
    %bits = func.call @rand() : () -> i32
    %value = arith.sitofp %bits : i32 to f32
    memref.store %value, %m[%i] : memref<?xf32>
  }
  return %m : memref<?xf32>
}

// Where the ith element of a box lies in the tensor, and whether it is inside.
func.func @locate(%i: index, %dims: !five, %box: !five, %corner: !five) -> (index, i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %true = arith.constant true
  %r:4 = scf.for %d = %c0 to %c5 step %c1
      iter_args(%offset = %c0, %inside = %true, %rest = %i, %stride = %c1) -> (index, i1, index, index) {
    %dim = vector.extract %dims[%d] : index from !five
    %side = vector.extract %box[%d] : index from !five
    %start = vector.extract %corner[%d] : index from !five
    %within = arith.remui %rest, %side : index
    %coordinate = arith.addi %start, %within : index
    %fits = arith.cmpi ult, %coordinate, %dim : index
    %moved = arith.muli %coordinate, %stride : index
    %nextOffset = arith.addi %offset, %moved : index
    %nextInside = arith.andi %inside, %fits : i1
    %nextRest = arith.divui %rest, %side : index
    %nextStride = arith.muli %stride, %dim : index
    scf.yield %nextOffset, %nextInside, %nextRest, %nextStride : index, i1, index, index
  }
  return %r#0, %r#1 : index, i1
}

// Prints how many elements of the tile are right, and then of the target, which
// began as a copy of the source. Line n of 128 bytes has its 16-byte chunks
// exchanged by n modulo chunks.
func.func @check(%source: memref<?xf32>, %tile: memref<?xf32>, %target: memref<?xf32>,
                 %dims: !five, %box: !five, %from: !five, %to: !five, %chunks: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %fill = arith.constant 0.0 : f32
  %n = memref.dim %source, %c0 : memref<?xf32>
  %boxed = memref.dim %tile, %c0 : memref<?xf32>
  %expected = memref.alloc(%n) : memref<?xf32>
  memref.copy %source, %expected : memref<?xf32> to memref<?xf32>
  %loaded = scf.for %i = %c0 to %boxed step %c1 iter_args(%count = %c0) -> index {
    %read:2 = func.call @locate(%i, %dims, %box, %from) : (index, !five, !five, !five) -> (index, i1)
    %want = scf.if %read#1 -> f32 {
      %value = memref.load %source[%read#0] : memref<?xf32>
      scf.yield %value : f32
    } else {
      scf.yield %fill : f32
    }
    %write:2 = func.call @locate(%i, %dims, %box, %to) : (index, !five, !five, !five) -> (index, i1)
    scf.if %write#1 {
      memref.store %want, %expected[%write#0] : memref<?xf32>
    }
    %flip = affine.apply affine_map<(i)[chunks] -> (i floordiv 32 mod chunks * 4)>(%i)[%chunks]
    %swizzled = arith.xori %i, %flip : index
    %got = memref.load %tile[%swizzled] : memref<?xf32>
    %next = func.call @tally(%count, %got, %want) : (index, f32, f32) -> index
    scf.yield %next : index
  }
  vector.print %loaded : index
  %stored = scf.for %i = %c0 to %n step %c1 iter_args(%count = %c0) -> index {
    %got = memref.load %target[%i] : memref<?xf32>
    %want = memref.load %expected[%i] : memref<?xf32>
    %next = func.call @tally(%count, %got, %want) : (index, f32, f32) -> index
    scf.yield %next : index
  }
  vector.print %stored : index
  memref.dealloc %expected : memref<?xf32>
  return
}

!tile1 = memref<64xf32, 3>
!map1 = !nvgpu.tensormap.descriptor<tensor = !tile1, swizzle = none, l2promo = none, oob = zero, interleave = none>
memref.global "private" @tile1 : !tile1 {alignment = 1024}

func.func @rank1() {
  %c-8 = arith.constant -8 : index
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c48 = arith.constant 48 : index
  %c64 = arith.constant 64 : index
  %c100 = arith.constant 100 : index
  %c256 = arith.constant 256 : index
  %source = call @random(%c100) : (index) -> memref<?xf32>
  %target = call @random(%c100) : (index) -> memref<?xf32>
  %tile = call @random(%c64) : (index) -> memref<?xf32>
  memref.copy %source, %target : memref<?xf32> to memref<?xf32>
  %sourceShaped = memref.reinterpret_cast %source to offset: [0], sizes: [100], strides: [1] : memref<?xf32> to memref<100xf32>
  %sourceAny = memref.cast %sourceShaped : memref<100xf32> to memref<*xf32>
  %sourceMap = nvgpu.tma.create.descriptor %sourceAny box[%c64] : memref<*xf32> -> !map1
  %targetShaped = memref.reinterpret_cast %target to offset: [0], sizes: [100], strides: [1] : memref<?xf32> to memref<100xf32>
  %targetAny = memref.cast %targetShaped : memref<100xf32> to memref<*xf32>
  %targetMap = nvgpu.tma.create.descriptor %targetAny box[%c64] : memref<*xf32> -> !map1
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %shared = memref.get_global @tile1 : !tile1
    %leader = arith.cmpi eq, %tid, %c0 : index
    %barriers = nvgpu.mbarrier.create -> !barriers
    nvgpu.mbarrier.init %barriers[%c0], %c1, predicate = %leader : !barriers
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
    gpu.barrier
    nvgpu.mbarrier.arrive.expect_tx %barriers[%c0], %c256, predicate = %leader : !barriers
    nvgpu.tma.async.load %sourceMap[%c-8], %barriers[%c0] to %shared, predicate = %leader : !map1, !barriers -> !tile1
    %even = arith.constant false
    %ticks = arith.constant 10000000 : index
    nvgpu.mbarrier.try_wait.parity %barriers[%c0], %even, %ticks : !barriers
    nvgpu.tma.async.store %shared to %targetMap[%c48], predicate = %leader : !tile1 -> !map1
    nvvm.cp.async.bulk.commit.group
    %flat = memref.reinterpret_cast %shared to offset: [0], sizes: [64], strides: [1] : !tile1 to memref<64xf32, 3>
    scf.for %i = %tid to %c64 step %c32 {
      %value = memref.load %flat[%i] : memref<64xf32, 3>
      memref.store %value, %tile[%i] : memref<?xf32>
    }
    nvvm.cp.async.bulk.wait_group 0
    gpu.terminator
  }
  %dims = arith.constant dense<[100, 1, 1, 1, 1]> : !five
  %box = arith.constant dense<[64, 1, 1, 1, 1]> : !five
  %from = arith.constant dense<[-8, 0, 0, 0, 0]> : !five
  %to = arith.constant dense<[48, 0, 0, 0, 0]> : !five
  call @check(%source, %tile, %target, %dims, %box, %from, %to, %c1)
      : (memref<?xf32>, memref<?xf32>, memref<?xf32>, !five, !five, !five, !five, index) -> ()
  return
}

!tile2 = memref<16x32xf32, 3>
!map2 = !nvgpu.tensormap.descriptor<tensor = !tile2, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
memref.global "private" @tile2 : !tile2 {alignment = 1024}

func.func @rank2() {
  %c-3 = arith.constant -3 : index
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c7 = arith.constant 7 : index
  %c8 = arith.constant 8 : index
  %c12 = arith.constant 12 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %c512 = arith.constant 512 : index
  %c800 = arith.constant 800 : index
  %c2048 = arith.constant 2048 : index
  %source = call @random(%c800) : (index) -> memref<?xf32>
  %target = call @random(%c800) : (index) -> memref<?xf32>
  %tile = call @random(%c512) : (index) -> memref<?xf32>
  memref.copy %source, %target : memref<?xf32> to memref<?xf32>
  %sourceShaped = memref.reinterpret_cast %source to offset: [0], sizes: [20, 40], strides: [40, 1] : memref<?xf32> to memref<20x40xf32>
  %sourceAny = memref.cast %sourceShaped : memref<20x40xf32> to memref<*xf32>
  %sourceMap = nvgpu.tma.create.descriptor %sourceAny box[%c16, %c32] : memref<*xf32> -> !map2
  %targetShaped = memref.reinterpret_cast %target to offset: [0], sizes: [20, 40], strides: [40, 1] : memref<?xf32> to memref<20x40xf32>
  %targetAny = memref.cast %targetShaped : memref<20x40xf32> to memref<*xf32>
  %targetMap = nvgpu.tma.create.descriptor %targetAny box[%c16, %c32] : memref<*xf32> -> !map2
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %shared = memref.get_global @tile2 : !tile2
    %leader = arith.cmpi eq, %tid, %c0 : index
    %barriers = nvgpu.mbarrier.create -> !barriers
    nvgpu.mbarrier.init %barriers[%c0], %c1, predicate = %leader : !barriers
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
    gpu.barrier
    nvgpu.tma.fence.descriptor %sourceMap : !map2
    nvgpu.tma.prefetch.descriptor %sourceMap : !map2
    nvgpu.tma.prefetch.descriptor %targetMap, predicate = %leader : !map2
    nvgpu.mbarrier.arrive.expect_tx %barriers[%c0], %c2048, predicate = %leader : !barriers
    nvgpu.tma.async.load %sourceMap[%c12, %c-3], %barriers[%c0] to %shared, predicate = %leader : !map2, !barriers -> !tile2
    %even = arith.constant false
    %ticks = arith.constant 10000000 : index
    nvgpu.mbarrier.try_wait.parity %barriers[%c0], %even, %ticks : !barriers
    nvgpu.tma.async.store %shared to %targetMap[%c4, %c7], predicate = %leader : !tile2 -> !map2
    nvvm.cp.async.bulk.commit.group
    %flat = memref.reinterpret_cast %shared to offset: [0], sizes: [512], strides: [1] : !tile2 to memref<512xf32, 3>
    scf.for %i = %tid to %c512 step %c32 {
      %value = memref.load %flat[%i] : memref<512xf32, 3>
      memref.store %value, %tile[%i] : memref<?xf32>
    }
    nvvm.cp.async.bulk.wait_group 0
    gpu.terminator
  }
  %dims = arith.constant dense<[40, 20, 1, 1, 1]> : !five
  %box = arith.constant dense<[32, 16, 1, 1, 1]> : !five
  %from = arith.constant dense<[12, -3, 0, 0, 0]> : !five
  %to = arith.constant dense<[4, 7, 0, 0, 0]> : !five
  call @check(%source, %tile, %target, %dims, %box, %from, %to, %c8)
      : (memref<?xf32>, memref<?xf32>, memref<?xf32>, !five, !five, !five, !five, index) -> ()
  return
}

!tile3 = memref<4x4x16xf32, 3>
!map3 = !nvgpu.tensormap.descriptor<tensor = !tile3, swizzle = swizzle_64b, l2promo = none, oob = zero, interleave = none>
memref.global "private" @tile3 : !tile3 {alignment = 1024}

func.func @rank3() {
  %c-4 = arith.constant -4 : index
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c12 = arith.constant 12 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %c256 = arith.constant 256 : index
  %c720 = arith.constant 720 : index
  %c1024 = arith.constant 1024 : index
  %source = call @random(%c720) : (index) -> memref<?xf32>
  %target = call @random(%c720) : (index) -> memref<?xf32>
  %tile = call @random(%c256) : (index) -> memref<?xf32>
  memref.copy %source, %target : memref<?xf32> to memref<?xf32>
  %sourceShaped = memref.reinterpret_cast %source to offset: [0], sizes: [6, 5, 24], strides: [120, 24, 1] : memref<?xf32> to memref<6x5x24xf32>
  %sourceAny = memref.cast %sourceShaped : memref<6x5x24xf32> to memref<*xf32>
  %sourceMap = nvgpu.tma.create.descriptor %sourceAny box[%c4, %c4, %c16] : memref<*xf32> -> !map3
  %targetShaped = memref.reinterpret_cast %target to offset: [0], sizes: [6, 5, 24], strides: [120, 24, 1] : memref<?xf32> to memref<6x5x24xf32>
  %targetAny = memref.cast %targetShaped : memref<6x5x24xf32> to memref<*xf32>
  %targetMap = nvgpu.tma.create.descriptor %targetAny box[%c4, %c4, %c16] : memref<*xf32> -> !map3
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %shared = memref.get_global @tile3 : !tile3
    %leader = arith.cmpi eq, %tid, %c0 : index
    %barriers = nvgpu.mbarrier.create -> !barriers
    nvgpu.mbarrier.init %barriers[%c0], %c1, predicate = %leader : !barriers
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
    gpu.barrier
    nvgpu.mbarrier.arrive.expect_tx %barriers[%c0], %c1024, predicate = %leader : !barriers
    nvgpu.tma.async.load %sourceMap[%c-4, %c2, %c3], %barriers[%c0] to %shared, predicate = %leader : !map3, !barriers -> !tile3
    %even = arith.constant false
    %ticks = arith.constant 10000000 : index
    nvgpu.mbarrier.try_wait.parity %barriers[%c0], %even, %ticks : !barriers
    nvgpu.tma.async.store %shared to %targetMap[%c12, %c0, %c4], predicate = %leader : !tile3 -> !map3
    nvvm.cp.async.bulk.commit.group
    %flat = memref.reinterpret_cast %shared to offset: [0], sizes: [256], strides: [1] : !tile3 to memref<256xf32, 3>
    scf.for %i = %tid to %c256 step %c32 {
      %value = memref.load %flat[%i] : memref<256xf32, 3>
      memref.store %value, %tile[%i] : memref<?xf32>
    }
    nvvm.cp.async.bulk.wait_group 0
    gpu.terminator
  }
  %dims = arith.constant dense<[24, 5, 6, 1, 1]> : !five
  %box = arith.constant dense<[16, 4, 4, 1, 1]> : !five
  %from = arith.constant dense<[-4, 2, 3, 0, 0]> : !five
  %to = arith.constant dense<[12, 0, 4, 0, 0]> : !five
  call @check(%source, %tile, %target, %dims, %box, %from, %to, %c4)
      : (memref<?xf32>, memref<?xf32>, memref<?xf32>, !five, !five, !five, !five, index) -> ()
  return
}

!tile4 = memref<3x4x2x8xf32, 3>
!map4 = !nvgpu.tensormap.descriptor<tensor = !tile4, swizzle = swizzle_32b, l2promo = none, oob = zero, interleave = none>
memref.global "private" @tile4 : !tile4 {alignment = 1024}

func.func @rank4() {
  %c-1 = arith.constant -1 : index
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  %c192 = arith.constant 192 : index
  %c720 = arith.constant 720 : index
  %c768 = arith.constant 768 : index
  %source = call @random(%c720) : (index) -> memref<?xf32>
  %target = call @random(%c720) : (index) -> memref<?xf32>
  %tile = call @random(%c192) : (index) -> memref<?xf32>
  memref.copy %source, %target : memref<?xf32> to memref<?xf32>
  %sourceShaped = memref.reinterpret_cast %source to offset: [0], sizes: [5, 4, 3, 12], strides: [144, 36, 12, 1] : memref<?xf32> to memref<5x4x3x12xf32>
  %sourceAny = memref.cast %sourceShaped : memref<5x4x3x12xf32> to memref<*xf32>
  %sourceMap = nvgpu.tma.create.descriptor %sourceAny box[%c3, %c4, %c2, %c8] : memref<*xf32> -> !map4
  %targetShaped = memref.reinterpret_cast %target to offset: [0], sizes: [5, 4, 3, 12], strides: [144, 36, 12, 1] : memref<?xf32> to memref<5x4x3x12xf32>
  %targetAny = memref.cast %targetShaped : memref<5x4x3x12xf32> to memref<*xf32>
  %targetMap = nvgpu.tma.create.descriptor %targetAny box[%c3, %c4, %c2, %c8] : memref<*xf32> -> !map4
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %shared = memref.get_global @tile4 : !tile4
    %leader = arith.cmpi eq, %tid, %c0 : index
    %barriers = nvgpu.mbarrier.create -> !barriers
    nvgpu.mbarrier.init %barriers[%c0], %c1, predicate = %leader : !barriers
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
    gpu.barrier
    nvgpu.mbarrier.arrive.expect_tx %barriers[%c0], %c768, predicate = %leader : !barriers
    nvgpu.tma.async.load %sourceMap[%c8, %c2, %c-1, %c1], %barriers[%c0] to %shared, predicate = %leader : !map4, !barriers -> !tile4
    %even = arith.constant false
    %ticks = arith.constant 10000000 : index
    nvgpu.mbarrier.try_wait.parity %barriers[%c0], %even, %ticks : !barriers
    nvgpu.tma.async.store %shared to %targetMap[%c0, %c1, %c2, %c3], predicate = %leader : !tile4 -> !map4
    nvvm.cp.async.bulk.commit.group
    %flat = memref.reinterpret_cast %shared to offset: [0], sizes: [192], strides: [1] : !tile4 to memref<192xf32, 3>
    scf.for %i = %tid to %c192 step %c32 {
      %value = memref.load %flat[%i] : memref<192xf32, 3>
      memref.store %value, %tile[%i] : memref<?xf32>
    }
    nvvm.cp.async.bulk.wait_group 0
    gpu.terminator
  }
  %dims = arith.constant dense<[12, 3, 4, 5, 1]> : !five
  %box = arith.constant dense<[8, 2, 4, 3, 1]> : !five
  %from = arith.constant dense<[8, 2, -1, 1, 0]> : !five
  %to = arith.constant dense<[0, 1, 2, 3, 0]> : !five
  call @check(%source, %tile, %target, %dims, %box, %from, %to, %c2)
      : (memref<?xf32>, memref<?xf32>, memref<?xf32>, !five, !five, !five, !five, index) -> ()
  return
}

!tile5 = memref<2x2x3x2x4xf32, 3>
!map5 = !nvgpu.tensormap.descriptor<tensor = !tile5, swizzle = none, l2promo = none, oob = zero, interleave = none>
memref.global "private" @tile5 : !tile5 {alignment = 1024}

func.func @rank5() {
  %c-1 = arith.constant -1 : index
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %c96 = arith.constant 96 : index
  %c384 = arith.constant 384 : index
  %c576 = arith.constant 576 : index
  %source = call @random(%c576) : (index) -> memref<?xf32>
  %target = call @random(%c576) : (index) -> memref<?xf32>
  %tile = call @random(%c96) : (index) -> memref<?xf32>
  memref.copy %source, %target : memref<?xf32> to memref<?xf32>
  %sourceShaped = memref.reinterpret_cast %source to offset: [0], sizes: [3, 2, 4, 3, 8], strides: [192, 96, 24, 8, 1] : memref<?xf32> to memref<3x2x4x3x8xf32>
  %sourceAny = memref.cast %sourceShaped : memref<3x2x4x3x8xf32> to memref<*xf32>
  %sourceMap = nvgpu.tma.create.descriptor %sourceAny box[%c2, %c2, %c3, %c2, %c4] : memref<*xf32> -> !map5
  %targetShaped = memref.reinterpret_cast %target to offset: [0], sizes: [3, 2, 4, 3, 8], strides: [192, 96, 24, 8, 1] : memref<?xf32> to memref<3x2x4x3x8xf32>
  %targetAny = memref.cast %targetShaped : memref<3x2x4x3x8xf32> to memref<*xf32>
  %targetMap = nvgpu.tma.create.descriptor %targetAny box[%c2, %c2, %c3, %c2, %c4] : memref<*xf32> -> !map5
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %shared = memref.get_global @tile5 : !tile5
    %leader = arith.cmpi eq, %tid, %c0 : index
    %barriers = nvgpu.mbarrier.create -> !barriers
    nvgpu.mbarrier.init %barriers[%c0], %c1, predicate = %leader : !barriers
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
    gpu.barrier
    nvgpu.mbarrier.arrive.expect_tx %barriers[%c0], %c384, predicate = %leader : !barriers
    nvgpu.tma.async.load %sourceMap[%c4, %c-1, %c2, %c0, %c2], %barriers[%c0] to %shared, predicate = %leader : !map5, !barriers -> !tile5
    %even = arith.constant false
    %ticks = arith.constant 10000000 : index
    nvgpu.mbarrier.try_wait.parity %barriers[%c0], %even, %ticks : !barriers
    nvgpu.tma.async.store %shared to %targetMap[%c0, %c2, %c1, %c1, %c0], predicate = %leader : !tile5 -> !map5
    nvvm.cp.async.bulk.commit.group
    %flat = memref.reinterpret_cast %shared to offset: [0], sizes: [96], strides: [1] : !tile5 to memref<96xf32, 3>
    scf.for %i = %tid to %c96 step %c32 {
      %value = memref.load %flat[%i] : memref<96xf32, 3>
      memref.store %value, %tile[%i] : memref<?xf32>
    }
    nvvm.cp.async.bulk.wait_group 0
    gpu.terminator
  }
  %dims = arith.constant dense<[8, 3, 4, 2, 3]> : !five
  %box = arith.constant dense<[4, 2, 3, 2, 2]> : !five
  %from = arith.constant dense<[4, -1, 2, 0, 2]> : !five
  %to = arith.constant dense<[0, 2, 1, 1, 0]> : !five
  call @check(%source, %tile, %target, %dims, %box, %from, %to, %c1)
      : (memref<?xf32>, memref<?xf32>, memref<?xf32>, !five, !five, !five, !five, index) -> ()
  return
}

func.func @main() {
  // CHECK: 64
  // CHECK-NEXT: 100
  call @rank1() : () -> ()
  // CHECK-NEXT: 512
  // CHECK-NEXT: 800
  call @rank2() : () -> ()
  // CHECK-NEXT: 256
  // CHECK-NEXT: 720
  call @rank3() : () -> ()
  // CHECK-NEXT: 192
  // CHECK-NEXT: 720
  call @rank4() : () -> ()
  // CHECK-NEXT: 96
  // CHECK-NEXT: 576
  call @rank5() : () -> ()
  return
}
