#include <dlfcn.h>

#include "client.h"

int main(int argc, char **argv) {
  char symbol[64];
  CHECK(argc == 3);
  snprintf(symbol, sizeof symbol, "scenario_%s", argv[1]);
  void (*scenario)(long) = dlsym(RTLD_DEFAULT, symbol);
  CHECK(scenario);
  scenario(atol(argv[2]));
  puts("end of main");
}
