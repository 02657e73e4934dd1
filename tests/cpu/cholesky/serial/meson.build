serial_openblas = shared_library('openblas', 'openblas.c', soversion: 0)
serial_openblas_folder = meson.current_build_dir()
second_openblas = shared_module('second_openblas', 'openblas.c')
