// Our own declarations of the NVRTC functions that we call, and a trampoline for
// each. A test compiles the declarations against NVIDIA's nvrtc.h.
#ifndef CUASYNC_NVRTC_CALLS_H
#define CUASYNC_NVRTC_CALLS_H

#include <stddef.h>

typedef unsigned rtc_result;
typedef struct _nvrtcProgram *rtc_program;
typedef const char *const *rtc_strings;

// RTC_SYMBOLS lists X(result, name, parameters, arguments) for each nvrtc##name.
// All of them are in CUDA 11.2 and later.
#define RTC_SYMBOLS(X)                                                                         \
  X(const char *, GetErrorString, (rtc_result r), (r))                                         \
  X(rtc_result, GetNumSupportedArchs, (int *count), (count))                                   \
  X(rtc_result, GetSupportedArchs, (int *list), (list))                                        \
  X(rtc_result, CreateProgram,                                                                 \
    (rtc_program *p, const char *source, const char *file, int count, rtc_strings headers,     \
     rtc_strings names),                                                                       \
    (p, source, file, count, headers, names))                                                  \
  X(rtc_result, DestroyProgram, (rtc_program *p), (p))                                         \
  X(rtc_result, AddNameExpression, (rtc_program p, const char *name), (p, name))               \
  X(rtc_result, CompileProgram, (rtc_program p, int count, rtc_strings flags),                 \
    (p, count, flags))                                                                         \
  X(rtc_result, GetProgramLogSize, (rtc_program p, size_t *size), (p, size))                   \
  X(rtc_result, GetProgramLog, (rtc_program p, char *log), (p, log))                           \
  X(rtc_result, GetPTXSize, (rtc_program p, size_t *size), (p, size))                          \
  X(rtc_result, GetPTX, (rtc_program p, char *ptx), (p, ptx))                                  \
  X(rtc_result, GetLoweredName, (rtc_program p, const char *name, const char **symbol),        \
    (p, name, symbol))

#pragma GCC visibility push(hidden)

// rtc_open opens a library for the trampolines. It returns null, or else the loader's
// reason, which the caller frees.
char *rtc_open(const char *file);
// rtc_path is the file that the open library came from.
const char *rtc_path(void);

#define RTC_DECLARE(result, name, parameters, arguments) result rtc##name parameters;
RTC_SYMBOLS(RTC_DECLARE)

#pragma GCC visibility pop

#endif
