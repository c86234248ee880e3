// Each of cuSPARSE's products is compared with the dense one. The output counts the
// elements that agree. All values are integers or halves, so any order of sums is exact.

// RUN: mlir-opt %s -convert-scf-to-cf -gpu-to-llvm -convert-to-llvm -reconcile-unrealized-casts \
// RUN: | mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime --shared-libs=%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

!matrix = memref<32x32xf32>
!indices = memref<?xi32>
!values = memref<?xf32>

func.func private @mgpuCreateSparseEnv()
func.func private @mgpuDestroySparseEnv()

// Counts the elements in which %c is the dense product of %a and %b, plus %start.
func.func @agreeing(%a: !matrix, %b: !matrix, %c: !matrix, %start: f32) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c1024 = arith.constant 1024 : index
  %count = scf.for %e = %c0 to %c1024 step %c1 iter_args(%before = %c0) -> index {
    %i = arith.divui %e, %c32 : index
    %j = arith.remui %e, %c32 : index
    %want = scf.for %k = %c0 to %c32 step %c1 iter_args(%sum = %start) -> f32 {
      %x = memref.load %a[%i, %k] : !matrix
      %y = memref.load %b[%k, %j] : !matrix
      %product = arith.mulf %x, %y : f32
      %next = arith.addf %sum, %product : f32
      scf.yield %next : f32
    }
    %got = memref.load %c[%i, %j] : !matrix
    %same = arith.cmpf oeq, %got, %want : f32
    %one = arith.select %same, %c1, %c0 : index
    %after = arith.addi %before, %one : index
    scf.yield %after : index
  }
  return %count : index
}

// Returns a matrix whose element e, counted by rows, is e * %step mod 7 + %offset.
func.func @pattern(%step: index, %offset: f32) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %c32 = arith.constant 32 : index
  %c1024 = arith.constant 1024 : index
  %m = memref.alloc() : !matrix
  %m_any = memref.cast %m : !matrix to memref<*xf32>
  gpu.host_register %m_any : memref<*xf32>
  scf.for %e = %c0 to %c1024 step %c1 {
    %i = arith.divui %e, %c32 : index
    %j = arith.remui %e, %c32 : index
    %scaled = arith.muli %e, %step : index
    %small = arith.remui %scaled, %c7 : index
    %integer = arith.index_cast %small : index to i32
    %float = arith.sitofp %integer : i32 to f32
    %value = arith.addf %float, %offset : f32
    memref.store %value, %m[%i, %j] : !matrix
  }
  return %m : !matrix
}

// Fills the arrays of a matrix with four entries in each row, and returns its dense form.
// Entry e lies in row e / 4 and column 8 * (e mod 4) + (e + row) mod 8.
func.func @scatter(%positions: !indices, %rows: !indices, %columns: !indices, %values: !values) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c128 = arith.constant 128 : index
  %zero = arith.constant 0.0 : f32
  %none = arith.constant 0 : i32
  %dense = func.call @pattern(%c0, %zero) : (index, f32) -> !matrix
  memref.store %none, %positions[%c0] : !indices
  scf.for %e = %c0 to %c128 step %c1 {
    %row = arith.divui %e, %c4 : index
    %place = arith.remui %e, %c4 : index
    %band = arith.muli %place, %c8 : index
    %mixed = arith.addi %e, %row : index
    %shift = arith.remui %mixed, %c8 : index
    %column = arith.addi %band, %shift : index
    %next_row = arith.addi %row, %c1 : index
    %count = arith.addi %e, %c1 : index
    %row32 = arith.index_cast %row : index to i32
    %column32 = arith.index_cast %column : index to i32
    %count32 = arith.index_cast %count : index to i32
    %value = arith.sitofp %count32 : i32 to f32
    memref.store %count32, %positions[%next_row] : !indices
    memref.store %row32, %rows[%e] : !indices
    memref.store %column32, %columns[%e] : !indices
    memref.store %value, %values[%e] : !values
    memref.store %value, %dense[%row, %column] : !matrix
  }
  return %dense : !matrix
}

// Returns the dense form of a CSR matrix.
func.func @gather(%positions: !indices, %columns: !indices, %values: !values) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %zero = arith.constant 0.0 : f32
  %dense = func.call @pattern(%c0, %zero) : (index, f32) -> !matrix
  scf.for %row = %c0 to %c32 step %c1 {
    %next_row = arith.addi %row, %c1 : index
    %first32 = memref.load %positions[%row] : !indices
    %end32 = memref.load %positions[%next_row] : !indices
    %first = arith.index_cast %first32 : i32 to index
    %end = arith.index_cast %end32 : i32 to index
    scf.for %e = %first to %end step %c1 {
      %column32 = memref.load %columns[%e] : !indices
      %column = arith.index_cast %column32 : i32 to index
      %value = memref.load %values[%e] : !values
      memref.store %value, %dense[%row, %column] : !matrix
    }
  }
  return %dense : !matrix
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c32 = arith.constant 32 : index
  %c33 = arith.constant 33 : index
  %c128 = arith.constant 128 : index
  %zero = arith.constant 0.0 : f32
  %two = arith.constant 2.0 : f32
  func.call @mgpuCreateSparseEnv() : () -> ()
  %positions = memref.alloc(%c33) : !indices
  %positions_any = memref.cast %positions : !indices to memref<*xi32>
  gpu.host_register %positions_any : memref<*xi32>
  %rows = memref.alloc(%c128) : !indices
  %rows_any = memref.cast %rows : !indices to memref<*xi32>
  gpu.host_register %rows_any : memref<*xi32>
  %columns = memref.alloc(%c128) : !indices
  %columns_any = memref.cast %columns : !indices to memref<*xi32>
  gpu.host_register %columns_any : memref<*xi32>
  %values = memref.alloc(%c128) : !values
  %values_any = memref.cast %values : !values to memref<*xf32>
  gpu.host_register %values_any : memref<*xf32>
  %a = func.call @scatter(%positions, %rows, %columns, %values) : (!indices, !indices, !indices, !values) -> !matrix
  %b = func.call @pattern(%c3, %zero) : (index, f32) -> !matrix

  // SpMM with CSR.
  // CHECK: 1024
  %csr_sums = func.call @pattern(%c0, %two) : (index, f32) -> !matrix
  %t1 = gpu.wait async
  %csr, %t2 = gpu.create_csr async [%t1] %c32, %c32, %c128, %positions, %columns, %values : !indices, !indices, !values
  %csr_b, %t3 = gpu.create_dn_tensor async [%t2] %b, %c32, %c32 : index, index into !matrix
  %csr_c, %t4 = gpu.create_dn_tensor async [%t3] %csr_sums, %c32, %c32 : index, index into !matrix
  %csr_bytes, %t5 = gpu.spmm_buffer_size async [%t4] %csr, %csr_b, %csr_c : index into f32
  %csr_space, %t6 = gpu.alloc async [%t5] (%csr_bytes) : memref<?xi8>
  %t7 = gpu.spmm async [%t6] %csr, %csr_b, %csr_c, %csr_space : memref<?xi8> into f32
  gpu.wait [%t7]
  %csr_count = func.call @agreeing(%a, %b, %csr_sums, %two) : (!matrix, !matrix, !matrix, f32) -> index
  vector.print %csr_count : index

  // SpMM with COO.
  // CHECK-NEXT: 1024
  %coo_sums = func.call @pattern(%c0, %two) : (index, f32) -> !matrix
  %t8 = gpu.wait async
  %coo, %t9 = gpu.create_coo async [%t8] %c32, %c32, %c128, %rows, %columns, %values : !indices, !indices, !values
  %coo_b, %t10 = gpu.create_dn_tensor async [%t9] %b, %c32, %c32 : index, index into !matrix
  %coo_c, %t11 = gpu.create_dn_tensor async [%t10] %coo_sums, %c32, %c32 : index, index into !matrix
  %coo_bytes, %t12 = gpu.spmm_buffer_size async [%t11] %coo, %coo_b, %coo_c : index into f32
  %coo_space, %t13 = gpu.alloc async [%t12] (%coo_bytes) : memref<?xi8>
  %t14 = gpu.spmm async [%t13] %coo, %coo_b, %coo_c, %coo_space : memref<?xi8> into f32
  gpu.wait [%t14]
  %coo_count = func.call @agreeing(%a, %b, %coo_sums, %two) : (!matrix, !matrix, !matrix, f32) -> index
  vector.print %coo_count : index

  // As CSC, the same arrays hold the transpose.
  // CHECK-NEXT: 1024
  %csc_sums = func.call @pattern(%c0, %two) : (index, f32) -> !matrix
  %t15 = gpu.wait async
  %csc, %t16 = gpu.create_csc async [%t15] %c32, %c32, %c128, %positions, %columns, %values : !indices, !indices, !values
  %csc_b, %t17 = gpu.create_dn_tensor async [%t16] %b, %c32, %c32 : index, index into !matrix
  %csc_c, %t18 = gpu.create_dn_tensor async [%t17] %csc_sums, %c32, %c32 : index, index into !matrix
  %csc_bytes, %t19 = gpu.spmm_buffer_size async [%t18] %csc{TRANSPOSE}, %csc_b, %csc_c : index into f32
  %csc_space, %t20 = gpu.alloc async [%t19] (%csc_bytes) : memref<?xi8>
  %t21 = gpu.spmm async [%t20] %csc{TRANSPOSE}, %csc_b, %csc_c, %csc_space : memref<?xi8> into f32
  gpu.wait [%t21]
  %csc_count = func.call @agreeing(%a, %b, %csc_sums, %two) : (!matrix, !matrix, !matrix, f32) -> index
  vector.print %csc_count : index

  // SpMV. A vector of 32 elements at a matrix's address is its first row, and the product of
  // that row and A is the transpose of A times the vector. Only that row of the sums agrees.
  // CHECK-NEXT: 32
  %below = arith.constant -0.5 : f32
  %vector_sums = func.call @pattern(%c0, %below) : (index, f32) -> !matrix
  %first_rows = func.call @pattern(%c3, %two) : (index, f32) -> !matrix
  %t22 = gpu.wait async
  %x_flat = memref.reinterpret_cast %first_rows to offset: [0], sizes: [32], strides: [1] : !matrix to memref<32xf32>
  %y_flat = memref.reinterpret_cast %vector_sums to offset: [0], sizes: [32], strides: [1] : !matrix to memref<32xf32>
  %x, %t23 = gpu.create_dn_tensor async [%t22] %x_flat, %c32 : index into memref<32xf32>
  %y, %t24 = gpu.create_dn_tensor async [%t23] %y_flat, %c32 : index into memref<32xf32>
  %spmv_bytes, %t25 = gpu.spmv_buffer_size async [%t24] %csr{TRANSPOSE}, %x, %y into f32
  %spmv_space, %t26 = gpu.alloc async [%t25] (%spmv_bytes) : memref<?xi8>
  %t27 = gpu.spmv async [%t26] %csr{TRANSPOSE}, %x, %y, %spmv_space : memref<?xi8> into f32
  gpu.wait [%t27]
  %spmv_count = func.call @agreeing(%first_rows, %a, %vector_sums, %below) : (!matrix, !matrix, !matrix, f32) -> index
  vector.print %spmv_count : index

  // SpGEMM, in cuSPARSE's steps.
  // CHECK-NEXT: 1024
  %square_positions = memref.alloc(%c33) : !indices
  %square_positions_any = memref.cast %square_positions : !indices to memref<*xi32>
  gpu.host_register %square_positions_any : memref<*xi32>
  %t28 = gpu.wait async
  %no_columns, %t29 = gpu.alloc async [%t28] (%c0) : !indices
  %nothing, %t30 = gpu.alloc async [%t29] (%c0) : !values
  %square, %t31 = gpu.create_csr async [%t30] %c32, %c32, %c0, %square_positions, %no_columns, %nothing : !indices, !indices, !values
  %steps, %t32 = gpu.spgemm_create_descr async [%t31]
  %estimate_bytes, %t33 = gpu.spgemm_work_estimation_or_compute async [%t32]{WORK_ESTIMATION} %csr, %csr, %square, %steps, %c0, %nothing : f32 into !values
  %estimate_space, %t34 = gpu.alloc async [%t33] (%estimate_bytes) : memref<?xi8>
  %estimate_used, %t35 = gpu.spgemm_work_estimation_or_compute async [%t34]{WORK_ESTIMATION} %csr, %csr, %square, %steps, %estimate_bytes, %estimate_space : f32 into memref<?xi8>
  %compute_bytes, %t36 = gpu.spgemm_work_estimation_or_compute async [%t35]{COMPUTE} %csr, %csr, %square, %steps, %c0, %nothing : f32 into !values
  %compute_space, %t37 = gpu.alloc async [%t36] (%compute_bytes) : memref<?xi8>
  %compute_used, %t38 = gpu.spgemm_work_estimation_or_compute async [%t37]{COMPUTE} %csr, %csr, %square, %steps, %compute_bytes, %compute_space : f32 into memref<?xi8>
  %height, %width, %entries, %t39 = gpu.spmat_get_size async [%t38] %square
  %square_columns = memref.alloc(%entries) : !indices
  %square_columns_any = memref.cast %square_columns : !indices to memref<*xi32>
  gpu.host_register %square_columns_any : memref<*xi32>
  %square_values = memref.alloc(%entries) : !values
  %square_values_any = memref.cast %square_values : !values to memref<*xf32>
  gpu.host_register %square_values_any : memref<*xf32>
  %t40 = gpu.set_csr_pointers async [%t39] %square, %square_positions, %square_columns, %square_values : !indices, !indices, !values
  %t41 = gpu.spgemm_copy async [%t40] %csr, %csr, %square, %steps : f32
  %t42 = gpu.spgemm_destroy_descr async [%t41] %steps
  gpu.wait [%t42]
  %product = func.call @gather(%square_positions, %square_columns, %square_values) : (!indices, !indices, !values) -> !matrix
  %spgemm_count = func.call @agreeing(%a, %a, %product, %zero) : (!matrix, !matrix, !matrix, f32) -> index
  vector.print %spgemm_count : index

  // SDDMM into zeros. The dense product has no zero, so only the 128 entries agree.
  // CHECK-NEXT: 128
  %samples = memref.alloc(%c128) : !values
  %samples_any = memref.cast %samples : !values to memref<*xf32>
  gpu.host_register %samples_any : memref<*xf32>
  %t43 = gpu.wait async
  %t44 = gpu.memset async [%t43] %samples, %zero : !values, f32
  %sampled, %t45 = gpu.create_csr async [%t44] %c32, %c32, %c128, %positions, %columns, %samples : !indices, !indices, !values
  %left, %t46 = gpu.create_dn_tensor async [%t45] %first_rows, %c32, %c32 : index, index into !matrix
  %sddmm_bytes, %t47 = gpu.sddmm_buffer_size async [%t46] %left, %csr_b, %sampled into f32
  %sddmm_space, %t48 = gpu.alloc async [%t47] (%sddmm_bytes) : memref<?xi8>
  %t49 = gpu.sddmm async [%t48] %left, %csr_b, %sampled, %sddmm_space : memref<?xi8> into f32
  %t50 = gpu.destroy_sp_mat async [%t49] %sampled
  %t51 = gpu.destroy_dn_tensor async [%t50] %left
  gpu.wait [%t51]
  %sampled_dense = func.call @gather(%positions, %columns, %samples) : (!indices, !indices, !values) -> !matrix
  %sddmm_count = func.call @agreeing(%first_rows, %b, %sampled_dense, %zero) : (!matrix, !matrix, !matrix, f32) -> index
  vector.print %sddmm_count : index
  func.call @mgpuDestroySparseEnv() : () -> ()
  return
}
