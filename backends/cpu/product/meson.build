cpu_sources += files('blas.cpp', 'implementations.cpp', 'kernel.cpp', 'plans.cpp', 'schedules.cpp')
