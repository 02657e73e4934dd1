demo_deps = [dependency('sndfile', required: examples), dependency('libpng', include_type: 'system', required: examples)]
has_demo = demo_deps[0].found() and demo_deps[1].found()
if has_demo
  demo = executable('sheaf-demo', 'demo/main.cpp', 'demo/media.cpp', dependencies: [sheaf_dep, demo_deps],
                    override_options: ['optimization=1'])
endif

job_examples = {}
foreach name : ['beamformer', 'images', 'kalman', 'mixture', 'poisson', 'vecchia']
  job_examples += {name: executable('sheaf-job-' + name, 'jobs' / name + '.cpp', dependencies: sheaf_dep,
                                    cpp_args: '-fopenmp-simd', override_options: ['optimization=0'])}
endforeach
