// Records a fill, two branches of 50 launches each and a copy, and replays them 3 times.

// RUN: mlir-opt %s -convert-scf-to-cf \
// RUN:   -nvvm-attach-target="chip=sm_75 features=+ptx70" -convert-gpu-to-nvvm -gpu-to-llvm \
// RUN:   -convert-to-llvm -reconcile-unrealized-casts \
// RUN:   -gpu-module-to-binary="format=%gpu_compilation_format" \
// RUN: | mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime,%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

// CHECK: 150
// CHECK-NEXT: 57

module attributes {gpu.container_module} {
gpu.module @kernels {
  gpu.func @count(%word: memref<1xi32>) kernel {
    %zero = arith.constant 0 : index
    %one = arith.constant 1 : i32
    %before = memref.load %word[%zero] : memref<1xi32>
    %after = arith.addi %before, %one : i32
    memref.store %after, %word[%zero] : memref<1xi32>
    gpu.return
  }
}

func.func private @cuasyncBeginCapture(!gpu.async.token)
func.func private @cuasyncEndCapture(!gpu.async.token) -> !llvm.ptr
func.func private @cuasyncLaunchGraph(!llvm.ptr, !gpu.async.token)
func.func private @cuasyncDestroyGraph(!llvm.ptr)

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %replays = arith.constant 3 : index
  %launches = arith.constant 50 : index
  %zero = arith.constant 0 : i32
  %seven = arith.constant 7 : i32
  %total = gpu.alloc host_shared () : memref<1xi32>
  %scratch = gpu.alloc host_shared () : memref<1xi32>
  %result = gpu.alloc host_shared () : memref<1xi32>
  memref.store %zero, %total[%c0] : memref<1xi32>

  %stream = gpu.wait async
  func.call @cuasyncBeginCapture(%stream) : (!gpu.async.token) -> ()
  %filled = gpu.memset async [%stream] %scratch, %seven : memref<1xi32>, i32
  %left = gpu.wait async [%filled]
  %right = gpu.wait async [%filled]
  %ends:2 = scf.for %i = %c0 to %launches step %c1 iter_args(%a = %left, %b = %right) -> (!gpu.async.token, !gpu.async.token) {
    %l = gpu.launch_func async [%a] @kernels::@count blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%total : memref<1xi32>)
    %r = gpu.launch_func async [%b] @kernels::@count blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%scratch : memref<1xi32>)
    scf.yield %l, %r : !gpu.async.token, !gpu.async.token
  }
  %joined = gpu.wait async [%ends#0, %ends#1]
  %copied = gpu.memcpy async [%joined] %result, %scratch : memref<1xi32>, memref<1xi32>
  %graph = func.call @cuasyncEndCapture(%copied) : (!gpu.async.token) -> !llvm.ptr

  scf.for %i = %c0 to %replays step %c1 {
    func.call @cuasyncLaunchGraph(%graph, %stream) : (!llvm.ptr, !gpu.async.token) -> ()
  }
  gpu.wait [%stream]
  func.call @cuasyncDestroyGraph(%graph) : (!llvm.ptr) -> ()

  %every_replay = memref.load %total[%c0] : memref<1xi32>
  %last_replay = memref.load %result[%c0] : memref<1xi32>
  vector.print %every_replay : i32
  vector.print %last_replay : i32
  return
}
}
