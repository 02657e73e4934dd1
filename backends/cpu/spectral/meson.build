cpu_sources += files('../elementwise/kernels.cpp', '../elementwise/plan.cpp', 'implementations.cpp')
