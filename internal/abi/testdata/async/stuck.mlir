// The scenario "stuck", for mlir-runner: it says so, and awaits a token that nobody completes.
llvm.mlir.global constant @line("stuck\0A")
llvm.func @write(i32, !llvm.ptr, i64) -> i64
llvm.func @mlirAsyncRuntimeCreateToken() -> !llvm.ptr
llvm.func @mlirAsyncRuntimeAwaitToken(!llvm.ptr)

llvm.func @main() {
  %token = llvm.call @mlirAsyncRuntimeCreateToken() : () -> !llvm.ptr
  %stderr = llvm.mlir.constant(2 : i32) : i32
  %line = llvm.mlir.addressof @line : !llvm.ptr
  %length = llvm.mlir.constant(6 : i64) : i64
  %written = llvm.call @write(%stderr, %line, %length) : (i32, !llvm.ptr, i64) -> i64
  llvm.call @mlirAsyncRuntimeAwaitToken(%token) : (!llvm.ptr) -> ()
  llvm.return
}
