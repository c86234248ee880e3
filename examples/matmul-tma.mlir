// D = A * B for 256x256 f16 matrices, as a Hopper GPU does it. Each of four blocks
// computes a 128x128 tile of D with wgmma, 64 columns of A at a time. TMA fills one
// of two stages in shared memory while the tensor cores work on the other.
//
//   cuasync run examples/matmul-tma.mlir

// UNSUPPORTED: mlir16, mlir19
// RUN: mlir-opt %s -gpu-lower-to-nvvm-pipeline="cubin-chip=sm_90a cubin-features=+ptx80 cubin-format=%gpu_compilation_format" \
// RUN: | mlir-runner -O0 --entry-point-result=void --shared-libs=%mlir_cuda_runtime,%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

// CHECK: elements of 65536 that match the host's product:
// CHECK-NEXT: 65536

!input = memref<256x256xf16>
!output = memref<256x256xf32>
!shared = memref<0xi8, 3>
!tileA = memref<128x64xf16, 3>
!tileB = memref<64x128xf16, 3>
// A row of a swizzled box is 128 bytes, so B's tile comes as two halves.
!halfB = memref<64x64xf16, 3>
!mapA = !nvgpu.tensormap.descriptor<tensor = !tileA, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!mapB = !nvgpu.tensormap.descriptor<tensor = !halfB, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!barriers = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 2>
!sum = !nvgpu.warpgroup.accumulator<fragmented = vector<128x128xf32>>

// A stage is 32 KiB: A's tile, then B's.
#stageA = affine_map<(stage) -> (stage * 32768)>
#stageB = affine_map<(stage, half) -> (stage * 32768 + 16384 + half * 8192)>

// The launch's dynamic shared memory, aligned to the period of the swizzle.
memref.global @stages : !shared {alignment = 1024}

func.func @matmul(%inputA: !input, %inputB: !input, %d: !output) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %sharedBytes = arith.constant 65536 : i32
  %anyA = memref.cast %inputA : !input to memref<*xf16>
  %anyB = memref.cast %inputB : !input to memref<*xf16>
  %mapA = nvgpu.tma.create.descriptor %anyA box[%c128, %c64] : memref<*xf16> -> !mapA
  %mapB = nvgpu.tma.create.descriptor %anyB box[%c64, %c64] : memref<*xf16> -> !mapB

  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c2, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1)
             dynamic_shared_memory_size %sharedBytes {
    %steps = arith.constant 4 : index
    %stageBytes = arith.constant 32768 : index
    %ticks = arith.constant 10000000 : index
    %stages = memref.get_global @stages : !shared
    %top = arith.muli %by, %c128 : index
    %left = arith.muli %bx, %c128 : index
    %middle = arith.addi %left, %c64 : index
    %leader = arith.cmpi eq, %tid, %c0 : index

    // Each stage has a barrier, whose phase completes when the stage is full.
    %full = nvgpu.mbarrier.create -> !barriers
    nvgpu.mbarrier.init %full[%c0], %c1, predicate = %leader : !barriers
    nvgpu.mbarrier.init %full[%c1], %c1, predicate = %leader : !barriers
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}

    // Round i starts to load step i, and multiplies step i - 1.
    %zero = nvgpu.warpgroup.mma.init.accumulator -> !sum
    %rounds = arith.addi %steps, %c1 : index
    %total = scf.for %i = %c0 to %rounds step %c1 iter_args(%sum = %zero) -> !sum {
      gpu.barrier // every warp is done with the stage that is about to be refilled
      %more = arith.cmpi ult, %i, %steps : index
      %loads = arith.andi %leader, %more : i1
      scf.if %loads {
        %stage = arith.remui %i, %c2 : index
        %k = arith.muli %i, %c64 : index
        %atA = affine.apply #stageA(%stage)
        %atB0 = affine.apply #stageB(%stage, %c0)
        %atB1 = affine.apply #stageB(%stage, %c1)
        %a = memref.view %stages[%atA][] : !shared to !tileA
        %b0 = memref.view %stages[%atB0][] : !shared to !halfB
        %b1 = memref.view %stages[%atB1][] : !shared to !halfB
        nvgpu.mbarrier.arrive.expect_tx %full[%stage], %stageBytes : !barriers
        nvgpu.tma.async.load %mapA[%k, %top], %full[%stage] to %a : !mapA, !barriers -> !tileA
        nvgpu.tma.async.load %mapB[%left, %k], %full[%stage] to %b0 : !mapB, !barriers -> !halfB
        nvgpu.tma.async.load %mapB[%middle, %k], %full[%stage] to %b1 : !mapB, !barriers -> !halfB
      }

      %started = arith.cmpi ugt, %i, %c0 : index
      %next = scf.if %started -> !sum {
        %step = arith.subi %i, %c1 : index
        %stage = arith.remui %step, %c2 : index
        %phase = arith.divui %step, %c2 : index
        %parity = arith.index_cast %phase : index to i1
        nvgpu.mbarrier.try_wait.parity %full[%stage], %parity, %ticks : !barriers
        %atA = affine.apply #stageA(%stage)
        %atB = affine.apply #stageB(%stage, %c0)
        %a = memref.view %stages[%atA][] : !shared to !tileA
        %b = memref.view %stages[%atB][] : !shared to !tileB
        %x = nvgpu.warpgroup.generate.descriptor %a, %mapA : !tileA, !mapA -> !nvgpu.warpgroup.descriptor<tensor = !tileA>
        %y = nvgpu.warpgroup.generate.descriptor %b, %mapB : !tileB, !mapB -> !nvgpu.warpgroup.descriptor<tensor = !tileB>
        %added = nvgpu.warpgroup.mma %x, %y, %sum {transposeB, waitGroup = 0} : <tensor = !tileA>, <tensor = !tileB>, !sum -> !sum
        scf.yield %added : !sum
      } else {
        scf.yield %sum : !sum
      }
      scf.yield %next : !sum
    }

    %tile = memref.subview %d[%top, %left][128, 128][1, 1] : !output to memref<128x128xf32, strided<[256, 1], offset: ?>>
    nvgpu.warpgroup.mma.store %total, %tile : !sum to memref<128x128xf32, strided<[256, 1], offset: ?>>
    gpu.terminator
  }
  return
}

func.func private @rand() -> i32

// Integers from 0 to 15, so that every sum is exact.
func.func @fill(%m: !input) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %sixteen = arith.constant 16 : i32
  scf.for %i = %c0 to %c256 step %c1 {
    scf.for %j = %c0 to %c256 step %c1 {
      %bits = func.call @rand() : () -> i32
      %small = arith.remui %bits, %sixteen : i32
      %value = arith.sitofp %small : i32 to f16
      memref.store %value, %m[%i, %j] : !input
    }
  }
  return
}

func.func @count_matches(%a: !input, %b: !input, %d: !output) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %c65536 = arith.constant 65536 : index
  %zero = arith.constant 0.0 : f32
  %matches = scf.for %at = %c0 to %c65536 step %c1 iter_args(%count = %c0) -> index {
    %i = arith.divui %at, %c256 : index
    %j = arith.remui %at, %c256 : index
    %want = scf.for %k = %c0 to %c256 step %c1 iter_args(%sum = %zero) -> f32 {
      %x = memref.load %a[%i, %k] : !input
      %y = memref.load %b[%k, %j] : !input
      %wideX = arith.extf %x : f16 to f32
      %wideY = arith.extf %y : f16 to f32
      %product = arith.mulf %wideX, %wideY : f32
      %next = arith.addf %sum, %product : f32
      scf.yield %next : f32
    }
    %got = memref.load %d[%i, %j] : !output
    %same = arith.cmpf oeq, %got, %want : f32
    %one = arith.index_castui %same : i1 to index
    %next = arith.addi %count, %one : index
    scf.yield %next : index
  }
  return %matches : index
}

func.func @main() {
  %a = gpu.alloc host_shared () : !input
  %b = gpu.alloc host_shared () : !input
  %d = gpu.alloc host_shared () : !output
  call @fill(%a) : (!input) -> ()
  call @fill(%b) : (!input) -> ()
  call @matmul(%a, %b, %d) : (!input, !input, !output) -> ()

  %matches = call @count_matches(%a, %b, %d) : (!input, !input, !output) -> index
  vector.print str "elements of 65536 that match the host's product:\n"
  vector.print %matches : index

  %start = gpu.wait async
  %freedA = gpu.dealloc async [%start] %a : !input
  %freedB = gpu.dealloc async [%freedA] %b : !input
  %freedD = gpu.dealloc async [%freedB] %d : !output
  gpu.wait [%freedD]
  return
}
