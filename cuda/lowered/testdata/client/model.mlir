// The functions that client_test.go calls.
module attributes {gpu.container_module} {

gpu.module @kernels {
  // cell[0] = cell[0] * 10 + digit
  gpu.func @append(%cell: memref<1xi32>, %digit: i32) kernel {
    %zero = arith.constant 0 : index
    %ten = arith.constant 10 : i32
    %old = memref.load %cell[%zero] : memref<1xi32>
    %shifted = arith.muli %old, %ten : i32
    %new = arith.addi %shifted, %digit : i32
    memref.store %new, %cell[%zero] : memref<1xi32>
    gpu.return
  }

  gpu.func @transpose(%in: memref<?x?xf32>, %out: memref<?x?xf32>) kernel {
    %row = gpu.block_id x
    %column = gpu.block_id y
    %x = memref.load %in[%row, %column] : memref<?x?xf32>
    memref.store %x, %out[%column, %row] : memref<?x?xf32>
    gpu.return
  }
}

func.func private @cuasyncStreamToken(!gpu.async.token) -> !async.token
func.func private @cuasyncStreamWaitToken(!gpu.async.token, !async.token)

func.func @append_on(%stream: !gpu.async.token, %cell: memref<1xi32>, %digit: i32) {
  %one = arith.constant 1 : index
  %done = gpu.launch_func async [%stream] @kernels::@append blocks in (%one, %one, %one) threads in (%one, %one, %one)
    args(%cell : memref<1xi32>, %digit : i32)
  return
}

func.func @append_elsewhere(%cell: memref<1xi32>, %digit: i32) -> !gpu.async.token {
  %one = arith.constant 1 : index
  %stream = gpu.wait async
  %done = gpu.launch_func async [%stream] @kernels::@append blocks in (%one, %one, %one) threads in (%one, %one, %one)
    args(%cell : memref<1xi32>, %digit : i32)
  return %done : !gpu.async.token
}

func.func @append_after(%ready: !async.token, %cell: memref<1xi32>, %digit: i32) -> !async.token {
  %stream = gpu.wait async
  func.call @cuasyncStreamWaitToken(%stream, %ready) : (!gpu.async.token, !async.token) -> ()
  func.call @append_on(%stream, %cell, %digit) : (!gpu.async.token, memref<1xi32>, i32) -> ()
  %token = func.call @cuasyncStreamToken(%stream) : (!gpu.async.token) -> !async.token
  return %token : !async.token
}

func.func @transposed(%in: memref<?x?xf32>) -> memref<?x?xf32> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %rows = memref.dim %in, %zero : memref<?x?xf32>
  %columns = memref.dim %in, %one : memref<?x?xf32>
  %stream = gpu.wait async
  %out, %allocated = gpu.alloc async [%stream] (%columns, %rows) : memref<?x?xf32>
  %done = gpu.launch_func async [%allocated] @kernels::@transpose blocks in (%rows, %columns, %one) threads in (%one, %one, %one)
    args(%in : memref<?x?xf32>, %out : memref<?x?xf32>)
  gpu.wait [%done]
  return %out : memref<?x?xf32>
}

func.func @doubled(%x: !async.value<i64>) -> !async.value<i64> {
  %done, %result = async.execute (%x as %value: !async.value<i64>) -> !async.value<i64> {
    %twice = arith.addi %value, %value : i64
    async.yield %twice : i64
  }
  return %result : !async.value<i64>
}

func.func @check(%holds: i1) -> !async.token {
  %done = async.execute {
    cf.assert %holds, "it does not hold"
    async.yield
  }
  return %done : !async.token
}

func.func @filled(%n: index, %x: f64) -> !async.value<memref<?xf64>> {
  %done, %result = async.execute -> !async.value<memref<?xf64>> {
    %zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    %array = memref.alloc(%n) : memref<?xf64>
    scf.for %i = %zero to %n step %one {
      memref.store %x, %array[%i] : memref<?xf64>
    }
    async.yield %array : memref<?xf64>
  }
  return %result : !async.value<memref<?xf64>>
}

// Nothing is returned that could be waited for.
func.func @append_later(%ready: !async.token, %cell: memref<1xi32>, %x: i32) {
  %done = async.execute [%ready] {
    func.call @append_and_wait(%cell, %x) : (memref<1xi32>, i32) -> ()
    async.yield
  }
  return
}

func.func private @goCallback(i64)

func.func @call_in_task(%function: i64) -> !async.token {
  %done = async.execute {
    func.call @goCallback(%function) : (i64) -> ()
    async.yield
  }
  return %done : !async.token
}

func.func @await(%done: !async.token) {
  async.await %done : !async.token
  return
}

func.func @append_and_wait(%cell: memref<1xi32>, %digit: i32) {
  %one = arith.constant 1 : index
  gpu.launch_func @kernels::@append blocks in (%one, %one, %one) threads in (%one, %one, %one)
    args(%cell : memref<1xi32>, %digit : i32)
  return
}

}
