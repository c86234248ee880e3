// Two clusters of four blocks. Each block loads one row of a shared 4x32 tile and
// multicasts it to its cluster, from a memref that has an offset. Then it adds the
// tile of the next block, which that block has scaled, through distributed shared
// memory, and tells the owner so on the owner's mbarrier.

// UNSUPPORTED: mlir16, mlir19
// RUN: mlir-opt %s -gpu-lower-to-nvvm-pipeline="cubin-chip=sm_90a cubin-features=+ptx80 cubin-format=%gpu_compilation_format" \
// RUN: | mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime --shared-libs=%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

!barriers = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 2>
!row = memref<32xf32, 3>
!tile = memref<128xf32, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !row, swizzle = none, l2promo = none, oob = zero, interleave = none>
memref.global "private" @tile : memref<512xi8, 3> {alignment = 128}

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

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  %c128 = arith.constant 128 : index
  %c512 = arith.constant 512 : index
  %source = call @matrix_f32(%c3, %c128) : (index, index) -> memref<?x?xf32>
  %out = call @matrix_f32(%c8, %c128) : (index, index) -> memref<?x?xf32>
  %tail = memref.reinterpret_cast %source to offset: [128], sizes: [256], strides: [1] : memref<?x?xf32> to memref<256xf32, strided<[1], offset: 128>>
  %any = memref.cast %tail : memref<256xf32, strided<[1], offset: 128>> to memref<*xf32>
  %map = nvgpu.tma.create.descriptor %any box[%c32] : memref<*xf32> -> !map
  gpu.launch clusters(%cx, %cy, %cz) in (%nx = %c4, %ny = %c1, %nz = %c1)
             blocks(%bx, %by, %bz) in (%gx = %c8, %gy = %c1, %gz = %c1)
             threads(%tid, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    %bytes = memref.get_global @tile : memref<512xi8, 3>
    %tile = memref.view %bytes[%c0][] : memref<512xi8, 3> to !tile
    %rank = gpu.cluster_block_id x
    %leader = arith.cmpi eq, %tid, %c0 : index
    %barriers = nvgpu.mbarrier.create -> !barriers
    nvgpu.mbarrier.init %barriers[%c0], %c1, predicate = %leader : !barriers
    nvgpu.mbarrier.init %barriers[%c1], %c128, predicate = %leader : !barriers
    nvvm.fence.mbarrier.init
    nvvm.cluster.arrive
    nvvm.cluster.wait

    scf.if %leader {
      %everyone = arith.constant 0xF : i16
      %at = arith.muli %rank, %c128 : index
      %row = memref.view %bytes[%at][] : memref<512xi8, 3> to !row
      %from = arith.muli %bx, %c32 : index
      nvgpu.mbarrier.arrive.expect_tx %barriers[%c0], %c512 : !barriers
      nvgpu.tma.async.load %map[%from], %barriers[%c0] to %row multicast_mask = %everyone : !map, !barriers -> !row
    }
    %even = arith.constant false
    %ticks = arith.constant 10000000 : index
    nvgpu.mbarrier.try_wait.parity %barriers[%c0], %even, %ticks : !barriers
    %mine = memref.load %tile[%tid] : !tile
    %rank32 = arith.index_cast %rank : index to i32
    %scale = arith.sitofp %rank32 : i32 to f32
    %scaled = arith.mulf %mine, %scale : f32
    memref.store %scaled, %tile[%tid] : !tile
    nvvm.cluster.arrive
    nvvm.cluster.wait

    %next = affine.apply affine_map<(r) -> ((r + 1) mod 4)>(%rank)
    %next32 = arith.index_cast %next : index to i32
    %base = memref.extract_aligned_pointer_as_index %bytes : memref<512xi8, 3> -> index
    %address = affine.apply affine_map<(base, t) -> (base + t * 4)>(%base, %tid)
    %address64 = arith.index_cast %address : index to i64
    %local = llvm.inttoptr %address64 : i64 to !llvm.ptr<3>
    %remote = nvvm.mapa %local, %next32 : !llvm.ptr<3> -> !llvm.ptr<7>
    %theirs = llvm.load %remote : !llvm.ptr<7> -> f32
    %sum = arith.addf %mine, %theirs : f32
    memref.store %sum, %out[%bx, %tid] : memref<?x?xf32>

    // No block may exit while another reads its memory.
    %barrier = nvgpu.mbarrier.get %barriers[%c1] : !barriers -> i64
    %localBarrier = llvm.inttoptr %barrier : i64 to !llvm.ptr<3>
    %remoteBarrier = nvvm.mapa %localBarrier, %next32 : !llvm.ptr<3> -> !llvm.ptr<7>
    nvvm.mbarrier.arrive %remoteBarrier {scope = #nvvm.mem_scope<cluster>} : !llvm.ptr<7>
    nvgpu.mbarrier.try_wait.parity %barriers[%c1], %even, %ticks : !barriers
    gpu.terminator
  }
  %right = scf.for %block = %c0 to %c8 step %c1 iter_args(%above = %c0) -> index {
    %row = affine.apply affine_map<(b) -> (b floordiv 4 + 1)>(%block)
    %factor = affine.apply affine_map<(b) -> ((b + 1) mod 4 + 1)>(%block)
    %factor32 = arith.index_cast %factor : index to i32
    %times = arith.sitofp %factor32 : i32 to f32
    %through = scf.for %i = %c0 to %c128 step %c1 iter_args(%count = %above) -> index {
      %value = memref.load %source[%row, %i] : memref<?x?xf32>
      %want = arith.mulf %value, %times : f32
      %got = memref.load %out[%block, %i] : memref<?x?xf32>
      %next = func.call @tally(%count, %got, %want) : (index, f32, f32) -> index
      scf.yield %next : index
    }
    scf.yield %through : index
  }
  // CHECK: 1024
  vector.print %right : index
  return
}
