// nvgpu.rcp on random values, which the specification allows one unit in the last place.

// UNSUPPORTED: mlir16, mlir19
// RUN: mlir-opt %s -gpu-lower-to-nvvm-pipeline="cubin-chip=sm_80 cubin-features=+ptx71 cubin-format=%gpu_compilation_format" \
// RUN: | mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime --shared-libs=%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

func.func private @rand() -> i32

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
  %c32 = arith.constant 32 : index
  %c128 = arith.constant 128 : index
  %in = call @random(%c128) : (index) -> memref<?xf32>
  %out = call @random(%c128) : (index) -> memref<?xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %at = affine.apply affine_map<(t) -> (t * 4)>(%tid)
    %x = vector.load %in[%at] : memref<?xf32>, vector<4xf32>
    %y = nvgpu.rcp %x {rounding = approx, ftz} : vector<4xf32>
    vector.store %y, %out[%at] : memref<?xf32>, vector<4xf32>
    gpu.terminator
  }
  %one = arith.constant 1.0 : f32
  %ulp = arith.constant 1 : i32
  %right = scf.for %i = %c0 to %c128 step %c1 iter_args(%count = %c0) -> index {
    %x = memref.load %in[%i] : memref<?xf32>
    %want = arith.divf %one, %x : f32
    %got = memref.load %out[%i] : memref<?xf32>
    %wantBits = arith.bitcast %want : f32 to i32
    %gotBits = arith.bitcast %got : f32 to i32
    %error = arith.subi %gotBits, %wantBits : i32
    %size = math.absi %error : i32
    %near = arith.cmpi ule, %size, %ulp : i32
    %add = arith.index_castui %near : i1 to index
    %next = arith.addi %count, %add : index
    scf.yield %next : index
  }
  // CHECK: 128
  vector.print %right : index
  return
}
