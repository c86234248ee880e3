//go:build cgo && linux

// Finds out whether other code in the process uses the driver. The driver does not say, so this
// looks for a loaded file that can reach it: one that is linked to it, or that imports dlopen
// and has the driver's name among its constants, as CUDA's runtime does, also when linked statically.

#define _GNU_SOURCE

#include <link.h>
#include <string.h>

#include "calls.h"

#define DRIVER_NAME "libcuda.so"

// These files are the driver's own, are opened by us, or are large and known not to use it.
static const char *const harmless[] = {
    "libcuda.so", "libcudadebugger.", "libnvidia-", "libcusparse", "libnvJitLink.", "libnvrtc",
    "libLLVM", "libMLIR",
};

static bool is_harmless(const char *path) {
  const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
  for (size_t i = 0; i < sizeof harmless / sizeof *harmless; i++)
    if (strncmp(name, harmless[i], strlen(harmless[i])) == 0) return true;
  return false;
}

static const ElfW(Phdr) *segment_of_type(const struct dl_phdr_info *file, ElfW(Word) type) {
  for (int i = 0; i < file->dlpi_phnum; i++)
    if (file->dlpi_phdr[i].p_type == type) return &file->dlpi_phdr[i];
  return NULL;
}

static const ElfW(Phdr) *segment_at(const struct dl_phdr_info *file, uintptr_t address) {
  for (int i = 0; i < file->dlpi_phnum; i++) {
    const ElfW(Phdr) *s = &file->dlpi_phdr[i];
    if (s->p_type == PT_LOAD && address - (file->dlpi_addr + s->p_vaddr) < s->p_memsz) return s;
  }
  return NULL;
}

// This is not memmem, in which AddressSanitizer would report the gaps that it puts between constants.
static __attribute__((no_sanitize("address"))) bool has_text(uintptr_t start, size_t bytes, const char *text) {
  size_t length = strlen(text);
  for (const char *at = (const char *)start; bytes >= length; at++, bytes--) {
    size_t same = 0;
    while (same < length && at[same] == text[same]) same++;
    if (same == length) return true;
  }
  return false;
}

static bool reaches_driver(const struct dl_phdr_info *file) {
  const ElfW(Phdr) *dynamic = segment_of_type(file, PT_DYNAMIC);
  if (!dynamic || is_harmless(file->dlpi_name) || segment_at(file, (uintptr_t)harmless)) return false;
  uintptr_t names = 0, bytes = 0; // of its symbols, and of the libraries that it is linked to
  for (const ElfW(Dyn) *entry = (void *)(file->dlpi_addr + dynamic->p_vaddr); entry->d_tag != DT_NULL; entry++) {
    if (entry->d_tag == DT_STRTAB) names = entry->d_un.d_ptr;
    if (entry->d_tag == DT_STRSZ) bytes = entry->d_un.d_val;
  }
  if (!segment_at(file, names)) names += file->dlpi_addr; // The loader leaves a read-only table as it is.
  if (has_text(names, bytes, DRIVER_NAME)) return true;
  if (!has_text(names, bytes, "dlopen")) return false;
  // Linkers put the constants beside the unwinding tables, which spares reading the code.
  const ElfW(Phdr) *unwinding = segment_of_type(file, PT_GNU_EH_FRAME);
  const ElfW(Phdr) *constants = unwinding ? segment_at(file, file->dlpi_addr + unwinding->p_vaddr) : NULL;
  for (int i = 0; i < file->dlpi_phnum; i++) {
    const ElfW(Phdr) *s = &file->dlpi_phdr[i];
    bool candidate = constants ? s == constants : s->p_type == PT_LOAD && !(s->p_flags & PF_W);
    if (candidate && s->p_flags & PF_R && has_text(file->dlpi_addr + s->p_vaddr, s->p_filesz, DRIVER_NAME)) return true;
  }
  return false;
}

// What earlier searches have covered. The loader's lock guards it, as that is held around visit.
static struct {
  unsigned long long loads, unloads;
  size_t files; // New files come last in the loader's list.
} seen;

static bool found;

void nv_note_other_user(void) { __atomic_store_n(&found, true, __ATOMIC_RELAXED); }

static int visit(struct dl_phdr_info *file, size_t size, void *count) {
  size_t index = (*(size_t *)count)++;
  if (index == 0) {
    if (file->dlpi_adds == seen.loads) return 1;
    if (file->dlpi_subs != seen.unloads) seen.files = 0;
    seen.loads = file->dlpi_adds, seen.unloads = file->dlpi_subs;
  }
  if (index < seen.files) return 0;
  seen.files = index + 1;
  if (!reaches_driver(file)) return 0;
  nv_note_other_user();
  return 1;
}

bool nv_has_other_user(void) {
  if (!__atomic_load_n(&found, __ATOMIC_RELAXED)) dl_iterate_phdr(visit, &(size_t){0});
  return __atomic_load_n(&found, __ATOMIC_RELAXED);
}
