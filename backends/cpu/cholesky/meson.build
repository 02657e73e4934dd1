cpu_sources += files('crossovers.cpp', 'implementations.cpp', 'core/packing.cpp',
                     'blocked/inverse.cpp', 'blocked/kernel.cpp', 'blocked/plan.cpp',
                     'lanes/kernel.cpp', 'lanes/plan.cpp',
                     'lapack/openblas.cpp', 'lapack/plan.cpp',
                     'tiny/kernel.cpp', 'tiny/plan.cpp')
