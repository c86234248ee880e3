// Usage: nvrtc SOURCE OPTION... Compiles a file with NVRTC and prints the PTX.
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, const char **argv) {
  char *source = NULL;
  size_t size = 0;
  nvrtcProgram program;
  FILE *file = fopen(argv[1], "r");
  if (!file || getdelim(&source, &size, 0, file) < 0 || nvrtcCreateProgram(&program, source, argv[1], 0, NULL, NULL)) {
    perror(argv[1]);
    return 1;
  }
  int failed = nvrtcCompileProgram(program, argc - 2, argv + 2) != NVRTC_SUCCESS;
  (failed ? nvrtcGetProgramLogSize : nvrtcGetPTXSize)(program, &size);
  char *text = calloc(size + 1, 1);
  (failed ? nvrtcGetProgramLog : nvrtcGetPTX)(program, text);
  fputs(text, failed ? stderr : stdout);
  return failed;
}
