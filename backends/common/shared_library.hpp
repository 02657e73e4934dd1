#pragma once

#include <initializer_list>
#include <string>

namespace sheaf::impl {

// A vendor library, opened at run time. Its symbols stay out of the host's sight, and the functions that `require`
// returns are its own, whatever else the host has loaded. It is never unloaded, so they outlive this object. Failures
// throw SHEAF_BACKEND_UNAVAILABLE.
class SharedLibrary {
 public:
  // Opens the first of `files` that loads.
  //
  // A library that calls its own public functions, as FFTW does, would reach a substitute that the host has loaded,
  // such as MKL. For it, give as `marker` a symbol that any substitute exports: if the host has that, the library is
  // bound deeply. Give none for a library that frees what the C library allocated, as after strdup, or whose
  // dependencies do. Deep binding bypasses a replaced `free`, so it would end a host that has another allocator.
  SharedLibrary(std::initializer_list<const char*> files, const char* marker = nullptr);

  // Whether `file` is yet to be loaded, and the host already has a `symbol` that would take the place of its own.
  static bool would_be_shadowed(const char* file, const char* symbol);

  const std::string& file() const { return file_; }

  void* require(const char* symbol) const;

  template <class Target>
  void bind(Target*& pointer, const char* symbol) const {
    pointer = reinterpret_cast<Target*>(require(symbol));
  }

 private:
  void* handle_ = nullptr;
  std::string file_;
};

}  // namespace sheaf::impl
