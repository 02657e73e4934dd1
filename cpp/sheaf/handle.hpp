#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "sheaf/types.hpp"

namespace sheaf {

enum class Backend : int32_t { cpu = SHEAF_BACKEND_CPU, cuda = SHEAF_BACKEND_CUDA };

inline std::string_view version() { return sheaf_version(); }

// Those compiled in; device_count() tells whether one can run here.
inline std::vector<Backend> backends() {
  std::vector<Backend> found;
  while (const int32_t backend = sheaf_backend_at(static_cast<int32_t>(found.size())))
    found.push_back(Backend{backend});
  return found;
}

inline int device_count(Backend backend) { return sheaf_device_count(static_cast<int32_t>(backend)); }

// One device. Plans and buffers may outlive the handle that made them.
class Handle {
 public:
  explicit Handle(Backend backend = Backend::cpu, int device = 0) {
    sheaf_handle* made = nullptr;
    check(sheaf_handle_create(static_cast<int32_t>(backend), device, &made));
    handle_.reset(made, sheaf_handle_destroy);
  }
  Handle(Handle&&) noexcept = default;
  Handle& operator=(Handle&&) noexcept = default;

  sheaf_handle* get() const { return handle_.get(); }
  std::string device_name() const { return handle_ ? sheaf_handle_device_name(get()) : ""; }

  // Settings hold for later plans. Zero or an empty string restores the default.
  void set_threads(int threads) { check(sheaf_handle_set_threads(get(), threads)); }
  void set_thread_pool(sheaf_thread_pool pool, void* context = nullptr) {
    check(sheaf_handle_set_thread_pool(get(), pool, context));
  }
  void set_reproducible(bool reproducible) { check(sheaf_handle_set_reproducible(get(), reproducible ? 1 : 0)); }
  void set_isa(const std::string& isa) { check(sheaf_handle_set_isa(get(), isa.c_str())); }
  void set_implementations(const std::string& names) { check(sheaf_handle_set_implementations(get(), names.c_str())); }

  std::vector<std::string> isas() const { return names(sheaf_handle_isa_at); }
  std::vector<std::string> implementations() const { return names(sheaf_handle_implementation_at); }

  void synchronize(void* stream = nullptr) const { check(sheaf_synchronize(get(), stream)); }

 private:
  template <class T>
  friend class Buffer;

  std::vector<std::string> names(const char* (*at)(const sheaf_handle*, int32_t)) const {
    std::vector<std::string> found;
    while (const char* name = at(get(), static_cast<int32_t>(found.size()))) found.emplace_back(name);
    return found;
  }

  std::shared_ptr<sheaf_handle> handle_;
};

// Memory on a handle's device; it converts to a std::span. On a GPU, only upload() and download() reach its elements.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  // Uninitialised.
  Buffer(const Handle& handle, size_t size) : size_(size) {
    if (size > std::numeric_limits<int64_t>::max() / sizeof(T)) {
      throw Error(SHEAF_OUT_OF_MEMORY, "a buffer of " + std::to_string(size) + " elements cannot fit in memory");
    }
    void* memory = nullptr;
    check(sheaf_malloc(handle.get(), bytes(), &memory));
    memory_ = Memory(static_cast<T*>(memory), Free{handle.handle_});
  }
  Buffer(const Handle& handle, std::span<const T> values) : Buffer(handle, values.size()) { upload(values); }

  Buffer(Buffer&& other) noexcept : memory_(std::move(other.memory_)), size_(std::exchange(other.size_, 0)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    memory_ = std::move(other.memory_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  size_t size() const { return size_; }
  T* data() { return memory_.get(); }
  const T* data() const { return memory_.get(); }
  T* begin() { return data(); }
  const T* begin() const { return data(); }
  T* end() { return data() + size_; }
  const T* end() const { return data() + size_; }

  // These copy the whole buffer, are ordered on the default stream, and wait.
  void upload(std::span<const T> values) { copy(data(), values.data(), values.size()); }
  void download(std::span<T> values) const { copy(values.data(), data(), values.size()); }
  std::vector<T> download() const {
    std::vector<T> values(size_);
    download(values);
    return values;
  }

 private:
  struct Free {
    std::shared_ptr<sheaf_handle> handle;
    void operator()(T* memory) const { sheaf_free(handle.get(), memory); }
  };
  using Memory = std::unique_ptr<T, Free>;

  int64_t bytes() const { return static_cast<int64_t>(size_ * sizeof(T)); }

  void copy(T* to, const T* from, size_t host_size) const {
    if (host_size != size_) {
      throw Error(SHEAF_INVALID_ARGUMENT,
                  "values has " + std::to_string(host_size) + " elements, but the buffer has " + std::to_string(size_));
    }
    if (size_ != 0) check(sheaf_memcpy(memory_.get_deleter().handle.get(), to, from, bytes()));
  }

  Memory memory_;
  size_t size_ = 0;
};

}  // namespace sheaf
