cpu_sources += files('implementations.cpp')
