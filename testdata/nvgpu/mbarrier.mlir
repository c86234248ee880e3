// Four warps pass random values round a ring for five rounds, with two
// mbarriers: one waited for by token, the other by parity. Each thread arrives on
// the second with nvgpu.mbarrier.arrive.nocomplete, and thread 0 completes it.

// UNSUPPORTED: mlir16, mlir19
// RUN: mlir-opt %s -gpu-lower-to-nvvm-pipeline="cubin-chip=sm_90 cubin-features=+ptx80 cubin-format=%gpu_compilation_format" \
// RUN: | mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime --shared-libs=%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

!barriers = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 2>
!ring = memref<128xf32, 3>
memref.global "private" @ring : !ring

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

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c5 = arith.constant 5 : index
  %c128 = arith.constant 128 : index
  %c257 = arith.constant 257 : index
  %in = call @random(%c128) : (index) -> memref<?xf32>
  %out = call @random(%c128) : (index) -> memref<?xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    %ring = memref.get_global @ring : !ring
    %true = arith.constant true
    %ticks = arith.constant 10000000 : index
    %leader = arith.cmpi eq, %tid, %c0 : index
    %barriers = nvgpu.mbarrier.create -> !barriers
    scf.if %leader {
      nvgpu.mbarrier.init %barriers[%c0], %c128 : !barriers
      nvgpu.mbarrier.init %barriers[%c1], %c257 : !barriers
    }
    gpu.barrier
    %neighbour = affine.apply affine_map<(t) -> ((t + 37) mod 128)>(%tid)
    %first = memref.load %in[%tid] : memref<?xf32>
    %last = scf.for %round = %c0 to %c5 step %c1 iter_args(%value = %first) -> f32 {
      memref.store %value, %ring[%tid] : !ring
      %written = nvgpu.mbarrier.arrive %barriers[%c0] : !barriers -> !nvgpu.mbarrier.token
      scf.while : () -> () {
        %done = nvgpu.mbarrier.test.wait %barriers[%c0], %written : !barriers, !nvgpu.mbarrier.token
        %again = arith.xori %done, %true : i1
        scf.condition(%again)
      } do {
        scf.yield
      }
      %passed = memref.load %ring[%neighbour] : !ring

      %read = nvgpu.mbarrier.arrive.nocomplete %barriers[%c1], %c2 : !barriers -> !nvgpu.mbarrier.token
      gpu.barrier
      nvgpu.mbarrier.arrive.expect_tx %barriers[%c1], %c0, predicate = %leader : !barriers
      %parity = arith.index_cast %round : index to i1
      nvgpu.mbarrier.try_wait.parity %barriers[%c1], %parity, %ticks : !barriers
      scf.yield %passed : f32
    }
    memref.store %last, %out[%tid] : memref<?xf32>
    gpu.terminator
  }
  %right = scf.for %i = %c0 to %c128 step %c1 iter_args(%count = %c0) -> index {
    %origin = affine.apply affine_map<(t) -> ((t + 5 * 37) mod 128)>(%i)
    %want = memref.load %in[%origin] : memref<?xf32>
    %got = memref.load %out[%i] : memref<?xf32>
    %next = func.call @tally(%count, %got, %want) : (index, f32, f32) -> index
    scf.yield %next : index
  }
  // CHECK: 128
  vector.print %right : index
  return
}
