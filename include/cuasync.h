/* The C interface of libcuasync.so. */
#ifndef CUASYNC_H
#define CUASYNC_H

#define CUASYNC_VERSION "0.1.0"

#endif
