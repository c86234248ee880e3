// TestTrace finds its lines by the comments at their ends.

func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %seven = arith.constant 7 : i32
  %pageable = memref.alloc() : memref<64xi32>
  %pinned = memref.alloc() : memref<64xi32>
  %unranked = memref.cast %pinned : memref<64xi32> to memref<*xi32>
  gpu.host_register %unranked : memref<*xi32>

  %first = async.execute { // first
    memref.store %seven, %pageable[%c1] : memref<64xi32>
    async.yield
  }
  %second = async.execute [%first] { // second
    memref.store %seven, %pageable[%c2] : memref<64xi32>
    async.yield
  }
  async.await %second : !async.token

  %t0 = gpu.wait async
  %device, %t1 = gpu.alloc async [%t0] () : memref<64xi32>
  %t2 = gpu.memset async [%t1] %device, %seven : memref<64xi32>, i32
  %t3 = gpu.memcpy async [%t2] %device, %pageable : memref<64xi32>, memref<64xi32>
  %t4 = gpu.launch async [%t3] blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) { // kernel
    %x = memref.atomic_rmw addi %seven, %device[%tx] : (i32, memref<64xi32>) -> i32
    gpu.terminator
  }
  %t5 = gpu.memcpy async [%t4] %pinned, %device : memref<64xi32>, memref<64xi32>
  gpu.wait [%t5]
  return
}
