// Sheaf measures nothing when it plans, so it has no use for wisdom. But many programs import a file and later export
// to it, and that must not cost the user what FFTW has learned. So wisdom is kept as text, and given back.
//
// As text, wisdom is a list: a header of words, and then entries that are lists themselves.
//
//   (fftw-3.3.10 fftw_wisdom #x... #x... #x... #x...
//     (entry ...)
//   )
#pragma once

#include <cstdio>
#include <mutex>
#include <string>
#include <vector>

namespace sheaf::fftw {

// The wisdom of one precision. A call that returns false or null has changed nothing.
class Wisdom {
 public:
  using Read = int (*)(void* data);
  using Write = void (*)(char character, void* data);

  // `name` is the header's second word, which tells the precisions apart.
  Wisdom(const char* name, const char* system_file) : name_(name), system_file_(system_file) {}

  // Entries join those that have the same header. Those of another build of FFTW replace them, as FFTW's manual says of
  // any import: no FFTW would read a mixture.
  bool import_stream(Read read, void* data) noexcept { return import(read, data, true); }
  bool import_string(const char* text) noexcept;
  bool import_file(FILE* file) noexcept;
  bool import_filename(const char* filename) noexcept { return import_filename(filename, true); }
  // The system's wisdom never replaces the user's.
  bool import_system() noexcept { return import_filename(system_file_, false); }

  void export_stream(Write write, void* data) const noexcept;
  char* export_string() const noexcept;  // for free()
  void export_file(FILE* file) const noexcept;
  // With no entries to write, this leaves a file that has some as it is.
  bool export_filename(const char* filename) const noexcept;

  void forget() noexcept;

 private:
  bool import(Read read, void* data, bool may_replace) noexcept;
  bool import_filename(const char* filename, bool may_replace) noexcept;

  const char *name_, *system_file_;
  mutable std::recursive_mutex mutex_;
  std::string header_;
  std::vector<std::string> entries_;
};

}  // namespace sheaf::fftw
