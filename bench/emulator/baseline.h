typedef void (*baseline)(const void *input, void *output, int n);

void saxpy(const void *input, void *output, int n);
void matmul(const void *input, void *output, int n);
void reduction(const void *input, void *output, int n);
void stencil(const void *input, void *output, int n);
void histogram(const void *input, void *output, int n);
void divergent(const void *input, void *output, int n);

void run(baseline f, const void *input, void *output, int n);
