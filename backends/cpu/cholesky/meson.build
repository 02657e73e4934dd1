cpu_sources += files('implementations.cpp', 'prefetcher.cpp',
                     'blocked/kernel.cpp', 'blocked/plan.cpp',
                     'lanes/kernel.cpp', 'lanes/plan.cpp',
                     'lapack/openblas.cpp', 'lapack/plan.cpp',
                     'tiny/kernel.cpp', 'tiny/plan.cpp')
