# The package is also put together in the build folder, so that PYTHONPATH=BUILD/capi/python finds it.
package_sources = files(
  '__init__.py', '_batches.py', '_call.py', '_constants.py', '_copy.py', '_core.pyi', '_libraries.py', '_recipe.py',
  '_transforms.py', '_view.py', 'fft.py', 'linalg.py', 'py.typed', 'signal.py',
)
package_python.install_sources(package_sources, subdir: 'sheaf')
python_package = []
foreach source : package_sources
  python_package += import('fs').copyfile(source)
endforeach

# The library opens NVIDIA's by name, which searches the run path. pip puts them beside this package: in one folder
# from CUDA 13 on, and before that in a folder each.
pip_cuda_paths = []
foreach folder : ['cu13', 'cufft', 'cublas', 'cusolver']
  pip_cuda_paths += '$ORIGIN/../nvidia/@0@/lib'.format(folder)
endforeach

# It has the whole library in it and exports none of it, so it needs no other file and upsets no other copy.
python_package += package_python.extension_module(
  '_core',
  link_whole: extension_parts,
  link_with: libsheaf.get_static_lib(),
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / '../extension/exports.map',
  link_depends: '../extension/exports.map',
  dependencies: [cpu_deps, cuda_backend_dep],
  build_rpath: ':'.join(pip_cuda_paths),
  install_rpath: ':'.join(pip_cuda_paths),
  install: true,
  install_tag: 'python-runtime',
  subdir: 'sheaf',
)
alias_target('python-package', python_package)
