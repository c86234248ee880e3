// nvgpu.mma.sp.sync in each element type, on random matrices with random sparsity.
// Lanes that the selector leaves out hold other positions, which must be ignored.

// UNSUPPORTED: mlir16, mlir19
// RUN: mlir-opt %s -convert-vector-to-llvm \
// RUN:   -gpu-lower-to-nvvm-pipeline="cubin-chip=sm_80 cubin-features=+ptx71 cubin-format=%gpu_compilation_format" \
// RUN: | mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime --shared-libs=%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

!metadata = memref<32xi32>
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

// The valid positions of a chunk's two stored quarters. A tf32 element takes two
// quarters, so only the first two entries suit it.
memref.global "private" constant @positions : memref<6xi32> = dense<[0x4, 0xE, 0x8, 0x9, 0xC, 0xD]>

// Eight random positions for each lane. A register of A holds run elements.
func.func @metadata(%run: index) -> !metadata {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  %zero = arith.constant 0 : i32
  %four = arith.constant 4 : i32
  %positions = memref.get_global @positions : memref<6xi32>
  %tf32 = arith.cmpi eq, %run, %c1 : index
  %choices = arith.select %tf32, %c2, %c6 : index
  %metadata = memref.alloc() {alignment = 256} : !metadata
  %metadata_any = memref.cast %metadata : !metadata to memref<*xi32>
  gpu.host_register %metadata_any : memref<*xi32>
  scf.for %lane = %c0 to %c32 step %c1 {
    %word = scf.for %i = %c0 to %c8 step %c1 iter_args(%sofar = %zero) -> i32 {
      %bits = func.call @rand() : () -> i32
      %wide = arith.index_cast %bits : i32 to index
      %choice = arith.remui %wide, %choices : index
      %position = memref.load %positions[%choice] : memref<6xi32>
      %shifted = arith.shli %sofar, %four : i32
      %next = arith.ori %shifted, %position : i32
      scf.yield %next : i32
    }
    memref.store %word, %metadata[%lane] : !metadata
  }
  return %metadata : !metadata
}

// The column of the full A that holds the pth of the k stored elements of a row.
func.func @depth(%metadata: !metadata, %selector: index, %k: index, %run: index, %row: index, %p: index) -> index {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  // A chunk stores 1 tf32, 4 four-bit elements, or else 2.
  %half = arith.divui %run, %c2 : index
  %tf32 = arith.cmpi eq, %run, %c1 : index
  %atLeastTwo = arith.maxui %half, %c2 : index
  %stored = arith.select %tf32, %c1, %atLeastTwo : index
  %chunk = arith.divui %p, %stored : index
  %within = arith.remui %p, %stored : index
  %chunks = arith.divui %k, %stored : index

  // Integer forms keep a row to a lane; the others keep two rows to a lane.
  %integer = arith.cmpi uge, %run, %c4 : index
  %lane, %shift = scf.if %integer -> (index, index) {
    %l = affine.apply affine_map<(r, c, s) -> (r mod 8 * 4 + s * 2 + c floordiv 8 * 2 + r floordiv 8)>(%row, %chunk, %selector)
    %s = affine.apply affine_map<(c) -> (c mod 8 * 4)>(%chunk)
    scf.yield %l, %s : index, index
  } else {
    %l = affine.apply affine_map<(r, c, s)[n] -> (r mod 8 * 4 + s * (n floordiv 4) + c floordiv 4)>(%row, %chunk, %selector)[%chunks]
    %s = affine.apply affine_map<(r, c) -> (r floordiv 8 * 16 + c mod 4 * 4)>(%row, %chunk)
    scf.yield %l, %s : index, index
  }
  %word = memref.load %metadata[%lane] : !metadata
  %bits = arith.index_castui %word : i32 to index

  // The chunk's first stored half takes the low index, and its second the high one.
  %twice = arith.muli %within, %c2 : index
  %which = arith.divui %twice, %stored : index
  %at = affine.apply affine_map<(s, w) -> (s + w * 2)>(%shift, %which)
  %shifted = arith.shrui %bits, %at : index
  %quarter = arith.andi %shifted, %c3 : index
  %depth = affine.apply affine_map<(c, q, w)[n] -> ((c * 4 + q) * n floordiv 2 + w mod 2 * (n floordiv 4))>(%chunk, %quarter, %within)[%stored]
  return %depth : index
}

// Prints how many elements of D are those of A*B + C. A stores k for each row.
func.func @check(%a: !fragment, %b: !fragment, %c: !fragment, %d: !fragment, %run: index, %m: index, %k: index,
                 %metadata: !metadata, %selector: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %right = scf.for %i = %c0 to %m step %c1 iter_args(%above = %c0) -> index {
    %through = scf.for %j = %c0 to %c8 step %c1 iter_args(%count = %above) -> index {
      %start = func.call @at(%c, %c2, %m, %i, %j) : (!fragment, index, index, index, index) -> f32
      %want = scf.for %p = %c0 to %k step %c1 iter_args(%sum = %start) -> f32 {
        %depth = func.call @depth(%metadata, %selector, %k, %run, %i, %p) : (!metadata, index, index, index, index, index) -> index
        %x = func.call @at(%a, %run, %m, %i, %p) : (!fragment, index, index, index, index) -> f32
        %y = func.call @at(%b, %run, %c8, %j, %depth) : (!fragment, index, index, index, index) -> f32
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

func.func @m16n8k16_f16_f16() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %a = call @fragment(%c4) : (index) -> !fragment
  %b = call @fragment(%c4) : (index) -> !fragment
  %c = call @fragment(%c4) : (index) -> !fragment
  %d = call @fragment(%c4) : (index) -> !fragment
  %metadata = call @metadata(%c2) : (index) -> !metadata
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %al = vector.load %a[%tid, %c0] : !fragment, vector<4xf32>
    %af = vector.shape_cast %al : vector<4xf32> to vector<2x2xf32>
    %av = arith.truncf %af : vector<2x2xf32> to vector<2x2xf16>
    %bl = vector.load %b[%tid, %c0] : !fragment, vector<4xf32>
    %bf = vector.shape_cast %bl : vector<4xf32> to vector<2x2xf32>
    %bv = arith.truncf %bf : vector<2x2xf32> to vector<2x2xf16>
    %cl = vector.load %c[%tid, %c0] : !fragment, vector<4xf32>
    %cf = vector.shape_cast %cl : vector<4xf32> to vector<2x2xf32>
    %cv = arith.truncf %cf : vector<2x2xf32> to vector<2x2xf16>
    %word = memref.load %metadata[%tid] : !metadata
    %words = vector.broadcast %word : i32 to vector<1xi32>
    %halves = vector.bitcast %words : vector<1xi32> to vector<2xi16>
    %dv = nvgpu.mma.sp.sync(%av, %bv, %cv) metadata(%halves) {mmaShape = [16, 8, 16], sparsitySelector = 1 : i32}
        : (vector<2x2xf16>, vector<2x2xf16>, vector<2x2xf16>) -> vector<2x2xf16>
    %df = arith.extf %dv : vector<2x2xf16> to vector<2x2xf32>
    %dl = vector.shape_cast %df : vector<2x2xf32> to vector<4xf32>
    vector.store %dl, %d[%tid, %c0] : !fragment, vector<4xf32>
    gpu.terminator
  }
  call @check(%a, %b, %c, %d, %c2, %c16, %c8, %metadata, %c1)
      : (!fragment, !fragment, !fragment, !fragment, index, index, index, !metadata, index) -> ()
  return
}

func.func @m16n8k32_f16_f32() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %a = call @fragment(%c8) : (index) -> !fragment
  %b = call @fragment(%c8) : (index) -> !fragment
  %c = call @fragment(%c4) : (index) -> !fragment
  %d = call @fragment(%c4) : (index) -> !fragment
  %metadata = call @metadata(%c2) : (index) -> !metadata
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %al = vector.load %a[%tid, %c0] : !fragment, vector<8xf32>
    %af = vector.shape_cast %al : vector<8xf32> to vector<4x2xf32>
    %av = arith.truncf %af : vector<4x2xf32> to vector<4x2xf16>
    %bl = vector.load %b[%tid, %c0] : !fragment, vector<8xf32>
    %bf = vector.shape_cast %bl : vector<8xf32> to vector<4x2xf32>
    %bv = arith.truncf %bf : vector<4x2xf32> to vector<4x2xf16>
    %cl = vector.load %c[%tid, %c0] : !fragment, vector<4xf32>
    %cv = vector.shape_cast %cl : vector<4xf32> to vector<2x2xf32>
    %word = memref.load %metadata[%tid] : !metadata
    %words = vector.broadcast %word : i32 to vector<1xi32>
    %halves = vector.bitcast %words : vector<1xi32> to vector<2xi16>
    %dv = nvgpu.mma.sp.sync(%av, %bv, %cv) metadata(%halves) {mmaShape = [16, 8, 32], sparsitySelector = 1 : i32}
        : (vector<4x2xf16>, vector<4x2xf16>, vector<2x2xf32>) -> vector<2x2xf32>
    %dl = vector.shape_cast %dv : vector<2x2xf32> to vector<4xf32>
    vector.store %dl, %d[%tid, %c0] : !fragment, vector<4xf32>
    gpu.terminator
  }
  call @check(%a, %b, %c, %d, %c2, %c16, %c16, %metadata, %c1)
      : (!fragment, !fragment, !fragment, !fragment, index, index, index, !metadata, index) -> ()
  return
}

func.func @m16n8k8_tf32() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %a = call @fragment(%c2) : (index) -> !fragment
  %b = call @fragment(%c2) : (index) -> !fragment
  %c = call @fragment(%c4) : (index) -> !fragment
  %d = call @fragment(%c4) : (index) -> !fragment
  %metadata = call @metadata(%c1) : (index) -> !metadata
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %al = vector.load %a[%tid, %c0] : !fragment, vector<2xf32>
    %av = vector.shape_cast %al : vector<2xf32> to vector<2x1xf32>
    %bl = vector.load %b[%tid, %c0] : !fragment, vector<2xf32>
    %bv = vector.shape_cast %bl : vector<2xf32> to vector<2x1xf32>
    %cl = vector.load %c[%tid, %c0] : !fragment, vector<4xf32>
    %cv = vector.shape_cast %cl : vector<4xf32> to vector<2x2xf32>
    %word = memref.load %metadata[%tid] : !metadata
    %words = vector.broadcast %word : i32 to vector<1xi32>
    %halves = vector.bitcast %words : vector<1xi32> to vector<2xi16>
    %dv = nvgpu.mma.sp.sync(%av, %bv, %cv) metadata(%halves) {mmaShape = [16, 8, 8], tf32Enabled, sparsitySelector = 1 : i32}
        : (vector<2x1xf32>, vector<2x1xf32>, vector<2x2xf32>) -> vector<2x2xf32>
    %dl = vector.shape_cast %dv : vector<2x2xf32> to vector<4xf32>
    vector.store %dl, %d[%tid, %c0] : !fragment, vector<4xf32>
    gpu.terminator
  }
  call @check(%a, %b, %c, %d, %c1, %c16, %c4, %metadata, %c1)
      : (!fragment, !fragment, !fragment, !fragment, index, index, index, !metadata, index) -> ()
  return
}

func.func @m16n8k16_tf32() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %a = call @fragment(%c4) : (index) -> !fragment
  %b = call @fragment(%c4) : (index) -> !fragment
  %c = call @fragment(%c4) : (index) -> !fragment
  %d = call @fragment(%c4) : (index) -> !fragment
  %metadata = call @metadata(%c1) : (index) -> !metadata
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %al = vector.load %a[%tid, %c0] : !fragment, vector<4xf32>
    %av = vector.shape_cast %al : vector<4xf32> to vector<4x1xf32>
    %bl = vector.load %b[%tid, %c0] : !fragment, vector<4xf32>
    %bv = vector.shape_cast %bl : vector<4xf32> to vector<4x1xf32>
    %cl = vector.load %c[%tid, %c0] : !fragment, vector<4xf32>
    %cv = vector.shape_cast %cl : vector<4xf32> to vector<2x2xf32>
    %word = memref.load %metadata[%tid] : !metadata
    %words = vector.broadcast %word : i32 to vector<1xi32>
    %halves = vector.bitcast %words : vector<1xi32> to vector<2xi16>
    %dv = nvgpu.mma.sp.sync(%av, %bv, %cv) metadata(%halves) {mmaShape = [16, 8, 16], tf32Enabled}
        : (vector<4x1xf32>, vector<4x1xf32>, vector<2x2xf32>) -> vector<2x2xf32>
    %dl = vector.shape_cast %dv : vector<2x2xf32> to vector<4xf32>
    vector.store %dl, %d[%tid, %c0] : !fragment, vector<4xf32>
    gpu.terminator
  }
  call @check(%a, %b, %c, %d, %c1, %c16, %c8, %metadata, %c0)
      : (!fragment, !fragment, !fragment, !fragment, index, index, index, !metadata, index) -> ()
  return
}

func.func @m16n8k32_i8() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %a = call @fragment(%c8) : (index) -> !fragment
  %b = call @fragment(%c8) : (index) -> !fragment
  %c = call @fragment(%c4) : (index) -> !fragment
  %d = call @fragment(%c4) : (index) -> !fragment
  %metadata = call @metadata(%c4) : (index) -> !metadata
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %al = vector.load %a[%tid, %c0] : !fragment, vector<8xf32>
    %af = vector.shape_cast %al : vector<8xf32> to vector<2x4xf32>
    %av = arith.fptosi %af : vector<2x4xf32> to vector<2x4xi8>
    %bl = vector.load %b[%tid, %c0] : !fragment, vector<8xf32>
    %bf = vector.shape_cast %bl : vector<8xf32> to vector<2x4xf32>
    %bv = arith.fptosi %bf : vector<2x4xf32> to vector<2x4xi8>
    %cl = vector.load %c[%tid, %c0] : !fragment, vector<4xf32>
    %cf = vector.shape_cast %cl : vector<4xf32> to vector<2x2xf32>
    %cv = arith.fptosi %cf : vector<2x2xf32> to vector<2x2xi32>
    %word = memref.load %metadata[%tid] : !metadata
    %words = vector.broadcast %word : i32 to vector<1xi32>
    %halves = vector.bitcast %words : vector<1xi32> to vector<2xi16>
    %dv = nvgpu.mma.sp.sync(%av, %bv, %cv) metadata(%halves) {mmaShape = [16, 8, 32], sparsitySelector = 1 : i32}
        : (vector<2x4xi8>, vector<2x4xi8>, vector<2x2xi32>) -> vector<2x2xi32>
    %df = arith.sitofp %dv : vector<2x2xi32> to vector<2x2xf32>
    %dl = vector.shape_cast %df : vector<2x2xf32> to vector<4xf32>
    vector.store %dl, %d[%tid, %c0] : !fragment, vector<4xf32>
    gpu.terminator
  }
  call @check(%a, %b, %c, %d, %c4, %c16, %c16, %metadata, %c1)
      : (!fragment, !fragment, !fragment, !fragment, index, index, index, !metadata, index) -> ()
  return
}

func.func @m16n8k64_i8() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %a = call @fragment(%c16) : (index) -> !fragment
  %b = call @fragment(%c16) : (index) -> !fragment
  %c = call @fragment(%c4) : (index) -> !fragment
  %d = call @fragment(%c4) : (index) -> !fragment
  %metadata = call @metadata(%c4) : (index) -> !metadata
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %al = vector.load %a[%tid, %c0] : !fragment, vector<16xf32>
    %af = vector.shape_cast %al : vector<16xf32> to vector<4x4xf32>
    %av = arith.fptosi %af : vector<4x4xf32> to vector<4x4xi8>
    %bl = vector.load %b[%tid, %c0] : !fragment, vector<16xf32>
    %bf = vector.shape_cast %bl : vector<16xf32> to vector<4x4xf32>
    %bv = arith.fptosi %bf : vector<4x4xf32> to vector<4x4xi8>
    %cl = vector.load %c[%tid, %c0] : !fragment, vector<4xf32>
    %cf = vector.shape_cast %cl : vector<4xf32> to vector<2x2xf32>
    %cv = arith.fptosi %cf : vector<2x2xf32> to vector<2x2xi32>
    %word = memref.load %metadata[%tid] : !metadata
    %words = vector.broadcast %word : i32 to vector<1xi32>
    %halves = vector.bitcast %words : vector<1xi32> to vector<2xi16>
    %dv = nvgpu.mma.sp.sync(%av, %bv, %cv) metadata(%halves) {mmaShape = [16, 8, 64]}
        : (vector<4x4xi8>, vector<4x4xi8>, vector<2x2xi32>) -> vector<2x2xi32>
    %df = arith.sitofp %dv : vector<2x2xi32> to vector<2x2xf32>
    %dl = vector.shape_cast %df : vector<2x2xf32> to vector<4xf32>
    vector.store %dl, %d[%tid, %c0] : !fragment, vector<4xf32>
    gpu.terminator
  }
  call @check(%a, %b, %c, %d, %c4, %c16, %c32, %metadata, %c0)
      : (!fragment, !fragment, !fragment, !fragment, index, index, index, !metadata, index) -> ()
  return
}

func.func @m16n8k64_i4() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %a = call @fragment(%c16) : (index) -> !fragment
  %b = call @fragment(%c16) : (index) -> !fragment
  %c = call @fragment(%c4) : (index) -> !fragment
  %d = call @fragment(%c4) : (index) -> !fragment
  %metadata = call @metadata(%c8) : (index) -> !metadata
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %al = vector.load %a[%tid, %c0] : !fragment, vector<16xf32>
    %af = vector.shape_cast %al : vector<16xf32> to vector<2x8xf32>
    %av = arith.fptosi %af : vector<2x8xf32> to vector<2x8xi4>
    %bl = vector.load %b[%tid, %c0] : !fragment, vector<16xf32>
    %bf = vector.shape_cast %bl : vector<16xf32> to vector<2x8xf32>
    %bv = arith.fptosi %bf : vector<2x8xf32> to vector<2x8xi4>
    %cl = vector.load %c[%tid, %c0] : !fragment, vector<4xf32>
    %cf = vector.shape_cast %cl : vector<4xf32> to vector<2x2xf32>
    %cv = arith.fptosi %cf : vector<2x2xf32> to vector<2x2xi32>
    %word = memref.load %metadata[%tid] : !metadata
    %words = vector.broadcast %word : i32 to vector<1xi32>
    %halves = vector.bitcast %words : vector<1xi32> to vector<2xi16>
    %dv = nvgpu.mma.sp.sync(%av, %bv, %cv) metadata(%halves) {mmaShape = [16, 8, 64], sparsitySelector = 1 : i32}
        : (vector<2x8xi4>, vector<2x8xi4>, vector<2x2xi32>) -> vector<2x2xi32>
    %df = arith.sitofp %dv : vector<2x2xi32> to vector<2x2xf32>
    %dl = vector.shape_cast %df : vector<2x2xf32> to vector<4xf32>
    vector.store %dl, %d[%tid, %c0] : !fragment, vector<4xf32>
    gpu.terminator
  }
  call @check(%a, %b, %c, %d, %c8, %c16, %c32, %metadata, %c1)
      : (!fragment, !fragment, !fragment, !fragment, index, index, index, !metadata, index) -> ()
  return
}

func.func @m16n8k128_i4() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %a = call @fragment(%c32) : (index) -> !fragment
  %b = call @fragment(%c32) : (index) -> !fragment
  %c = call @fragment(%c4) : (index) -> !fragment
  %d = call @fragment(%c4) : (index) -> !fragment
  %metadata = call @metadata(%c8) : (index) -> !metadata
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %al = vector.load %a[%tid, %c0] : !fragment, vector<32xf32>
    %af = vector.shape_cast %al : vector<32xf32> to vector<4x8xf32>
    %av = arith.fptosi %af : vector<4x8xf32> to vector<4x8xi4>
    %bl = vector.load %b[%tid, %c0] : !fragment, vector<32xf32>
    %bf = vector.shape_cast %bl : vector<32xf32> to vector<4x8xf32>
    %bv = arith.fptosi %bf : vector<4x8xf32> to vector<4x8xi4>
    %cl = vector.load %c[%tid, %c0] : !fragment, vector<4xf32>
    %cf = vector.shape_cast %cl : vector<4xf32> to vector<2x2xf32>
    %cv = arith.fptosi %cf : vector<2x2xf32> to vector<2x2xi32>
    %word = memref.load %metadata[%tid] : !metadata
    %words = vector.broadcast %word : i32 to vector<1xi32>
    %halves = vector.bitcast %words : vector<1xi32> to vector<2xi16>
    %dv = nvgpu.mma.sp.sync(%av, %bv, %cv) metadata(%halves) {mmaShape = [16, 8, 128]}
        : (vector<4x8xi4>, vector<4x8xi4>, vector<2x2xi32>) -> vector<2x2xi32>
    %df = arith.sitofp %dv : vector<2x2xi32> to vector<2x2xf32>
    %dl = vector.shape_cast %df : vector<2x2xf32> to vector<4xf32>
    vector.store %dl, %d[%tid, %c0] : !fragment, vector<4xf32>
    gpu.terminator
  }
  call @check(%a, %b, %c, %d, %c8, %c16, %c64, %metadata, %c0)
      : (!fragment, !fragment, !fragment, !fragment, index, index, index, !metadata, index) -> ()
  return
}

func.func @main() {
  // CHECK: 128
  call @m16n8k16_f16_f16() : () -> ()
  // CHECK-NEXT: 128
  call @m16n8k32_f16_f32() : () -> ()
  // CHECK-NEXT: 128
  call @m16n8k8_tf32() : () -> ()
  // CHECK-NEXT: 128
  call @m16n8k16_tf32() : () -> ()
  // CHECK-NEXT: 128
  call @m16n8k32_i8() : () -> ()
  // CHECK-NEXT: 128
  call @m16n8k64_i8() : () -> ()
  // CHECK-NEXT: 128
  call @m16n8k64_i4() : () -> ()
  // CHECK-NEXT: 128
  call @m16n8k128_i4() : () -> ()
  return
}
