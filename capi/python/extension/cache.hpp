// The programs of recent calls. The GIL is its only lock, so a child of fork finds it whole and unlocked.
#pragma once

#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "arrays.hpp"
#include "program.hpp"

namespace sheaf::python {

// All that a program depends on, as bytes.
class Key {
 public:
  Key() { bytes_.reserve(kUsualBytes); }

  void add(int64_t value) { bytes_.append(reinterpret_cast<const char*>(&value), sizeof value); }
  void add(const Array& array);
  // Takes None, strings, integers of any type, and sequences of those. Anything else spoils the key.
  void add_option(nb::handle option, int depth = 0);

  bool is_spoiled() const { return spoiled_; }
  std::string_view bytes() const { return bytes_; }

 private:
  static constexpr size_t kUsualBytes = 768;

  std::string bytes_;
  bool spoiled_ = false;
};

// A call holds its program by a shared pointer, since another thread may evict it meanwhile.
class Cache {
 public:
  explicit Cache(int64_t most_bytes) : most_bytes_(most_bytes) {}
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;

  std::shared_ptr<const Program> find(const Key& key);
  // Evicts the least recently used programs until the rest fit, or only a few are left.
  void keep(const Key& key, const std::shared_ptr<const Program>& program);
  void clear();

  int64_t bytes() const { return bytes_; }

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<const Program> program;
  };

  void evict_oldest();

  std::list<Entry> entries_;  // the latest first
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_key_;
  int64_t bytes_ = 0;
  int64_t most_bytes_;
};

}  // namespace sheaf::python
