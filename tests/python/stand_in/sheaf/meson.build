# The package again, with the CUDA stand-in for its library.
stand_in_package = [
  package_python.extension_module('_core', link_whole: extension_parts, link_with: stand_in_library),
]
foreach source : package_sources
  stand_in_package += import('fs').copyfile(source)
endforeach
