cpu_sources += files('batches.cpp', 'implementations.cpp', 'line_kernels.cpp', 'lines.cpp', 'listing.cpp', 'panels.cpp', 'pipeline.cpp', 'rows.cpp', 'shifted.cpp',
                     'single.cpp', 'small_squares.cpp', 'square.cpp', 'strided_move.cpp', 'swap.cpp', 'tiled.cpp', 'tiny.cpp',
                     'transpose.cpp')
