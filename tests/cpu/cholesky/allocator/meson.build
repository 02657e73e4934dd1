# Meson puts a test's libraries on its search path, so this one has a folder without an imitation of OpenBLAS.
foreign_allocator = shared_module('foreign_allocator', 'foreign_allocator.c', c_args: '-fno-builtin')
