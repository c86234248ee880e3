# Defines cuasync::cuasync, the runtime, and cuasync::command, the command.

get_filename_component(_cuasync_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET cuasync::cuasync)
  add_library(cuasync::cuasync SHARED IMPORTED)
  set_target_properties(cuasync::cuasync PROPERTIES
    IMPORTED_LOCATION "${_cuasync_prefix}/lib/libcuasync.so"
    IMPORTED_SONAME libcuasync.so
    INTERFACE_INCLUDE_DIRECTORIES "${_cuasync_prefix}/include")

  add_executable(cuasync::command IMPORTED)
  set_target_properties(cuasync::command PROPERTIES
    IMPORTED_LOCATION "${_cuasync_prefix}/bin/cuasync")
endif()

unset(_cuasync_prefix)
