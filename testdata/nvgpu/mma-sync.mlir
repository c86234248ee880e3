// nvgpu.mma.sync in each element type, on random matrices. The host finds each
// element where the PTX specification puts it, and counts the right results.

// UNSUPPORTED: mlir16, mlir19
// RUN: mlir-opt %s -convert-vector-to-llvm \
// RUN:   -gpu-lower-to-nvvm-pipeline="cubin-chip=sm_80 cubin-features=+ptx71 cubin-format=%gpu_compilation_format" \
// RUN: | mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime --shared-libs=%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

// The elements that each lane holds.
!fragment = memref<32x?xf32>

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

func.func @fragment(%elements: index) -> !fragment {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %f = memref.alloc(%elements) {alignment = 256} : !fragment
  %f_any = memref.cast %f : !fragment to memref<*xf32>
  gpu.host_register %f_any : memref<*xf32>
  scf.for %lane = %c0 to %c32 step %c1 {
    scf.for %e = %c0 to %elements step %c1 {
      %value = func.call @random() : () -> f32
      memref.store %value, %f[%lane, %e] : !fragment
    }
  }
  return %f : !fragment
}

// An element of A, of C, or of B's transpose. A tile has eight rows, four lanes
// to a row and run elements to a lane; tiles go down the matrix, then across.
func.func @at(%f: !fragment, %run: index, %rows: index, %row: index, %col: index) -> f32 {
  %word = arith.divui %col, %run : index
  %lane = affine.apply affine_map<(row, word) -> (row mod 8 * 4 + word mod 4)>(%row, %word)
  %tile = affine.apply affine_map<(row, word)[rows] -> (row floordiv 8 + word floordiv 4 * (rows floordiv 8))>(%row, %word)[%rows]
  %e = affine.apply affine_map<(tile, col)[run] -> (tile * run + col mod run)>(%tile, %col)[%run]
  %value = memref.load %f[%lane, %e] : !fragment
  return %value : f32
}

// Prints how many elements of D are those of A*B + C. N is 8.
func.func @check(%a: !fragment, %b: !fragment, %c: !fragment, %d: !fragment, %run: index, %m: index, %k: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %right = scf.for %i = %c0 to %m step %c1 iter_args(%above = %c0) -> index {
    %through = scf.for %j = %c0 to %c8 step %c1 iter_args(%count = %above) -> index {
      %start = func.call @at(%c, %c2, %m, %i, %j) : (!fragment, index, index, index, index) -> f32
      %want = scf.for %p = %c0 to %k step %c1 iter_args(%sum = %start) -> f32 {
        %x = func.call @at(%a, %run, %m, %i, %p) : (!fragment, index, index, index, index) -> f32
        %y = func.call @at(%b, %run, %c8, %j, %p) : (!fragment, index, index, index, index) -> f32
        %product = arith.mulf %x, %y : f32
        %next = arith.addf %sum, %product : f32
        scf.yield %next : f32
      }
      %got = func.call @at(%d, %c2, %m, %i, %j) : (!fragment, index, index, index, index) -> f32
      %next = func.call @tally(%count, %got, %want) : (index, f32, f32) -> index
      scf.yield %next : index
    }
    scf.yield %through : index
  }
  vector.print %right : index
  return
}

func.func @m16n8k8_f16_f16() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %a = call @fragment(%c4) : (index) -> !fragment
  %b = call @fragment(%c2) : (index) -> !fragment
  %c = call @fragment(%c4) : (index) -> !fragment
  %d = call @fragment(%c4) : (index) -> !fragment
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %al = vector.load %a[%tid, %c0] : !fragment, vector<4xf32>
    %af = vector.shape_cast %al : vector<4xf32> to vector<2x2xf32>
    %av = arith.truncf %af : vector<2x2xf32> to vector<2x2xf16>
    %bl = vector.load %b[%tid, %c0] : !fragment, vector<2xf32>
    %bf = vector.shape_cast %bl : vector<2xf32> to vector<1x2xf32>
    %bv = arith.truncf %bf : vector<1x2xf32> to vector<1x2xf16>
    %cl = vector.load %c[%tid, %c0] : !fragment, vector<4xf32>
    %cf = vector.shape_cast %cl : vector<4xf32> to vector<2x2xf32>
    %cv = arith.truncf %cf : vector<2x2xf32> to vector<2x2xf16>
    %dv = nvgpu.mma.sync(%av, %bv, %cv) {mmaShape = [16, 8, 8]}
        : (vector<2x2xf16>, vector<1x2xf16>, vector<2x2xf16>) -> vector<2x2xf16>
    %df = arith.extf %dv : vector<2x2xf16> to vector<2x2xf32>
    %dl = vector.shape_cast %df : vector<2x2xf32> to vector<4xf32>
    vector.store %dl, %d[%tid, %c0] : !fragment, vector<4xf32>
    gpu.terminator
  }
  call @check(%a, %b, %c, %d, %c2, %c16, %c8) : (!fragment, !fragment, !fragment, !fragment, index, index, index) -> ()
  return
}

func.func @m16n8k16_f16_f32() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %a = call @fragment(%c8) : (index) -> !fragment
  %b = call @fragment(%c4) : (index) -> !fragment
  %c = call @fragment(%c4) : (index) -> !fragment
  %d = call @fragment(%c4) : (index) -> !fragment
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %al = vector.load %a[%tid, %c0] : !fragment, vector<8xf32>
    %af = vector.shape_cast %al : vector<8xf32> to vector<4x2xf32>
    %av = arith.truncf %af : vector<4x2xf32> to vector<4x2xf16>
    %bl = vector.load %b[%tid, %c0] : !fragment, vector<4xf32>
    %bf = vector.shape_cast %bl : vector<4xf32> to vector<2x2xf32>
    %bv = arith.truncf %bf : vector<2x2xf32> to vector<2x2xf16>
    %cl = vector.load %c[%tid, %c0] : !fragment, vector<4xf32>
    %cv = vector.shape_cast %cl : vector<4xf32> to vector<2x2xf32>
    %dv = nvgpu.mma.sync(%av, %bv, %cv) {mmaShape = [16, 8, 16]}
        : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf32>) -> vector<2x2xf32>
    %dl = vector.shape_cast %dv : vector<2x2xf32> to vector<4xf32>
    vector.store %dl, %d[%tid, %c0] : !fragment, vector<4xf32>
    gpu.terminator
  }
  call @check(%a, %b, %c, %d, %c2, %c16, %c16) : (!fragment, !fragment, !fragment, !fragment, index, index, index) -> ()
  return
}

func.func @m16n8k4_tf32() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %a = call @fragment(%c2) : (index) -> !fragment
  %b = call @fragment(%c1) : (index) -> !fragment
  %c = call @fragment(%c4) : (index) -> !fragment
  %d = call @fragment(%c4) : (index) -> !fragment
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %al = vector.load %a[%tid, %c0] : !fragment, vector<2xf32>
    %av = vector.shape_cast %al : vector<2xf32> to vector<2x1xf32>
    %bl = vector.load %b[%tid, %c0] : !fragment, vector<1xf32>
    %bv = vector.shape_cast %bl : vector<1xf32> to vector<1x1xf32>
    %cl = vector.load %c[%tid, %c0] : !fragment, vector<4xf32>
    %cv = vector.shape_cast %cl : vector<4xf32> to vector<2x2xf32>
    %dv = nvgpu.mma.sync(%av, %bv, %cv) {mmaShape = [16, 8, 4], tf32Enabled}
        : (vector<2x1xf32>, vector<1x1xf32>, vector<2x2xf32>) -> vector<2x2xf32>
    %dl = vector.shape_cast %dv : vector<2x2xf32> to vector<4xf32>
    vector.store %dl, %d[%tid, %c0] : !fragment, vector<4xf32>
    gpu.terminator
  }
  call @check(%a, %b, %c, %d, %c1, %c16, %c4) : (!fragment, !fragment, !fragment, !fragment, index, index, index) -> ()
  return
}

func.func @m16n8k8_tf32() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %a = call @fragment(%c4) : (index) -> !fragment
  %b = call @fragment(%c2) : (index) -> !fragment
  %c = call @fragment(%c4) : (index) -> !fragment
  %d = call @fragment(%c4) : (index) -> !fragment
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %al = vector.load %a[%tid, %c0] : !fragment, vector<4xf32>
    %av = vector.shape_cast %al : vector<4xf32> to vector<4x1xf32>
    %bl = vector.load %b[%tid, %c0] : !fragment, vector<2xf32>
    %bv = vector.shape_cast %bl : vector<2xf32> to vector<2x1xf32>
    %cl = vector.load %c[%tid, %c0] : !fragment, vector<4xf32>
    %cv = vector.shape_cast %cl : vector<4xf32> to vector<2x2xf32>
    %dv = nvgpu.mma.sync(%av, %bv, %cv) {mmaShape = [16, 8, 8], tf32Enabled}
        : (vector<4x1xf32>, vector<2x1xf32>, vector<2x2xf32>) -> vector<2x2xf32>
    %dl = vector.shape_cast %dv : vector<2x2xf32> to vector<4xf32>
    vector.store %dl, %d[%tid, %c0] : !fragment, vector<4xf32>
    gpu.terminator
  }
  call @check(%a, %b, %c, %d, %c1, %c16, %c8) : (!fragment, !fragment, !fragment, !fragment, index, index, index) -> ()
  return
}

func.func @m8n8k4_f64() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  %a = call @fragment(%c1) : (index) -> !fragment
  %b = call @fragment(%c1) : (index) -> !fragment
  %c = call @fragment(%c2) : (index) -> !fragment
  %d = call @fragment(%c2) : (index) -> !fragment
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %al = vector.load %a[%tid, %c0] : !fragment, vector<1xf32>
    %af = vector.shape_cast %al : vector<1xf32> to vector<1x1xf32>
    %av = arith.extf %af : vector<1x1xf32> to vector<1x1xf64>
    %bl = vector.load %b[%tid, %c0] : !fragment, vector<1xf32>
    %bf = vector.shape_cast %bl : vector<1xf32> to vector<1x1xf32>
    %bv = arith.extf %bf : vector<1x1xf32> to vector<1x1xf64>
    %cl = vector.load %c[%tid, %c0] : !fragment, vector<2xf32>
    %cf = vector.shape_cast %cl : vector<2xf32> to vector<1x2xf32>
    %cv = arith.extf %cf : vector<1x2xf32> to vector<1x2xf64>
    %dv = nvgpu.mma.sync(%av, %bv, %cv) {mmaShape = [8, 8, 4]}
        : (vector<1x1xf64>, vector<1x1xf64>, vector<1x2xf64>) -> vector<1x2xf64>
    %df = arith.truncf %dv : vector<1x2xf64> to vector<1x2xf32>
    %dl = vector.shape_cast %df : vector<1x2xf32> to vector<2xf32>
    vector.store %dl, %d[%tid, %c0] : !fragment, vector<2xf32>
    gpu.terminator
  }
  call @check(%a, %b, %c, %d, %c1, %c8, %c4) : (!fragment, !fragment, !fragment, !fragment, index, index, index) -> ()
  return
}

func.func @m8n8k16_i8() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %a = call @fragment(%c4) : (index) -> !fragment
  %b = call @fragment(%c4) : (index) -> !fragment
  %c = call @fragment(%c2) : (index) -> !fragment
  %d = call @fragment(%c2) : (index) -> !fragment
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %al = vector.load %a[%tid, %c0] : !fragment, vector<4xf32>
    %af = vector.shape_cast %al : vector<4xf32> to vector<1x4xf32>
    %av = arith.fptosi %af : vector<1x4xf32> to vector<1x4xi8>
    %bl = vector.load %b[%tid, %c0] : !fragment, vector<4xf32>
    %bf = vector.shape_cast %bl : vector<4xf32> to vector<1x4xf32>
    %bv = arith.fptosi %bf : vector<1x4xf32> to vector<1x4xi8>
    %cl = vector.load %c[%tid, %c0] : !fragment, vector<2xf32>
    %cf = vector.shape_cast %cl : vector<2xf32> to vector<1x2xf32>
    %cv = arith.fptosi %cf : vector<1x2xf32> to vector<1x2xi32>
    %dv = nvgpu.mma.sync(%av, %bv, %cv) {mmaShape = [8, 8, 16]}
        : (vector<1x4xi8>, vector<1x4xi8>, vector<1x2xi32>) -> vector<1x2xi32>
    %df = arith.sitofp %dv : vector<1x2xi32> to vector<1x2xf32>
    %dl = vector.shape_cast %df : vector<1x2xf32> to vector<2xf32>
    vector.store %dl, %d[%tid, %c0] : !fragment, vector<2xf32>
    gpu.terminator
  }
  call @check(%a, %b, %c, %d, %c4, %c8, %c16) : (!fragment, !fragment, !fragment, !fragment, index, index, index) -> ()
  return
}

func.func @m16n8k32_i8() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %a = call @fragment(%c16) : (index) -> !fragment
  %b = call @fragment(%c8) : (index) -> !fragment
  %c = call @fragment(%c4) : (index) -> !fragment
  %d = call @fragment(%c4) : (index) -> !fragment
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %al = vector.load %a[%tid, %c0] : !fragment, vector<16xf32>
    %af = vector.shape_cast %al : vector<16xf32> to vector<4x4xf32>
    %av = arith.fptosi %af : vector<4x4xf32> to vector<4x4xi8>
    %bl = vector.load %b[%tid, %c0] : !fragment, vector<8xf32>
    %bf = vector.shape_cast %bl : vector<8xf32> to vector<2x4xf32>
    %bv = arith.fptosi %bf : vector<2x4xf32> to vector<2x4xi8>
    %cl = vector.load %c[%tid, %c0] : !fragment, vector<4xf32>
    %cf = vector.shape_cast %cl : vector<4xf32> to vector<2x2xf32>
    %cv = arith.fptosi %cf : vector<2x2xf32> to vector<2x2xi32>
    %dv = nvgpu.mma.sync(%av, %bv, %cv) {mmaShape = [16, 8, 32]}
        : (vector<4x4xi8>, vector<2x4xi8>, vector<2x2xi32>) -> vector<2x2xi32>
    %df = arith.sitofp %dv : vector<2x2xi32> to vector<2x2xf32>
    %dl = vector.shape_cast %df : vector<2x2xf32> to vector<4xf32>
    vector.store %dl, %d[%tid, %c0] : !fragment, vector<4xf32>
    gpu.terminator
  }
  call @check(%a, %b, %c, %d, %c4, %c16, %c32) : (!fragment, !fragment, !fragment, !fragment, index, index, index) -> ()
  return
}

func.func @m16n8k32_i4() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %a = call @fragment(%c16) : (index) -> !fragment
  %b = call @fragment(%c8) : (index) -> !fragment
  %c = call @fragment(%c4) : (index) -> !fragment
  %d = call @fragment(%c4) : (index) -> !fragment
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %al = vector.load %a[%tid, %c0] : !fragment, vector<16xf32>
    %af = vector.shape_cast %al : vector<16xf32> to vector<2x8xf32>
    %av = arith.fptosi %af : vector<2x8xf32> to vector<2x8xi4>
    %bl = vector.load %b[%tid, %c0] : !fragment, vector<8xf32>
    %bf = vector.shape_cast %bl : vector<8xf32> to vector<1x8xf32>
    %bv = arith.fptosi %bf : vector<1x8xf32> to vector<1x8xi4>
    %cl = vector.load %c[%tid, %c0] : !fragment, vector<4xf32>
    %cf = vector.shape_cast %cl : vector<4xf32> to vector<2x2xf32>
    %cv = arith.fptosi %cf : vector<2x2xf32> to vector<2x2xi32>
    %dv = nvgpu.mma.sync(%av, %bv, %cv) {mmaShape = [16, 8, 32]}
        : (vector<2x8xi4>, vector<1x8xi4>, vector<2x2xi32>) -> vector<2x2xi32>
    %df = arith.sitofp %dv : vector<2x2xi32> to vector<2x2xf32>
    %dl = vector.shape_cast %df : vector<2x2xf32> to vector<4xf32>
    vector.store %dl, %d[%tid, %c0] : !fragment, vector<4xf32>
    gpu.terminator
  }
  call @check(%a, %b, %c, %d, %c8, %c16, %c32) : (!fragment, !fragment, !fragment, !fragment, index, index, index) -> ()
  return
}

func.func @m16n8k64_i4() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %a = call @fragment(%c32) : (index) -> !fragment
  %b = call @fragment(%c16) : (index) -> !fragment
  %c = call @fragment(%c4) : (index) -> !fragment
  %d = call @fragment(%c4) : (index) -> !fragment
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %al = vector.load %a[%tid, %c0] : !fragment, vector<32xf32>
    %af = vector.shape_cast %al : vector<32xf32> to vector<4x8xf32>
    %av = arith.fptosi %af : vector<4x8xf32> to vector<4x8xi4>
    %bl = vector.load %b[%tid, %c0] : !fragment, vector<16xf32>
    %bf = vector.shape_cast %bl : vector<16xf32> to vector<2x8xf32>
    %bv = arith.fptosi %bf : vector<2x8xf32> to vector<2x8xi4>
    %cl = vector.load %c[%tid, %c0] : !fragment, vector<4xf32>
    %cf = vector.shape_cast %cl : vector<4xf32> to vector<2x2xf32>
    %cv = arith.fptosi %cf : vector<2x2xf32> to vector<2x2xi32>
    %dv = nvgpu.mma.sync(%av, %bv, %cv) {mmaShape = [16, 8, 64]}
        : (vector<4x8xi4>, vector<2x8xi4>, vector<2x2xi32>) -> vector<2x2xi32>
    %df = arith.sitofp %dv : vector<2x2xi32> to vector<2x2xf32>
    %dl = vector.shape_cast %df : vector<2x2xf32> to vector<4xf32>
    vector.store %dl, %d[%tid, %c0] : !fragment, vector<4xf32>
    gpu.terminator
  }
  call @check(%a, %b, %c, %d, %c8, %c16, %c64) : (!fragment, !fragment, !fragment, !fragment, index, index, index) -> ()
  return
}

func.func @main() {
  // CHECK: 128
  call @m16n8k8_f16_f16() : () -> ()
  // CHECK-NEXT: 128
  call @m16n8k16_f16_f32() : () -> ()
  // CHECK-NEXT: 128
  call @m16n8k4_tf32() : () -> ()
  // CHECK-NEXT: 128
  call @m16n8k8_tf32() : () -> ()
  // CHECK-NEXT: 64
  call @m8n8k4_f64() : () -> ()
  // CHECK-NEXT: 64
  call @m8n8k16_i8() : () -> ()
  // CHECK-NEXT: 128
  call @m16n8k32_i8() : () -> ()
  // CHECK-NEXT: 128
  call @m16n8k32_i4() : () -> ()
  // CHECK-NEXT: 128
  call @m16n8k64_i4() : () -> ()
  return
}
