// A function for main.go to call. Once `ready` is, it squares `data` in place on the
// GPU, and its value is the sum of the squares.
func.func @square_and_sum(%ready: !async.token, %data: memref<?xf32>) -> !async.value<f32> {
  %done, %sum = async.execute [%ready] -> !async.value<f32> {
    %zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    %n = memref.dim %data, %zero : memref<?xf32>
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %one, %gz = %one)
               threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {
      %x = memref.load %data[%bx] : memref<?xf32>
      %square = arith.mulf %x, %x : f32
      memref.store %square, %data[%bx] : memref<?xf32>
      gpu.terminator
    }
    %host = memref.alloc(%n) : memref<?xf32>
    gpu.memcpy %host, %data : memref<?xf32>, memref<?xf32>
    gpu.wait
    %nothing = arith.constant 0.0 : f32
    %total = scf.for %i = %zero to %n step %one iter_args(%so_far = %nothing) -> f32 {
      %x = memref.load %host[%i] : memref<?xf32>
      %next = arith.addf %so_far, %x : f32
      scf.yield %next : f32
    }
    memref.dealloc %host : memref<?xf32>
    async.yield %total : f32
  }
  return %sum : !async.value<f32>
}
