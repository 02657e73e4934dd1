#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "bench/peers/lapack.hpp"

namespace bench {

// MKL's compact layout puts one matrix in each lane. This packs a batch in groups that stay in the cache, with up to
// three operands, and has the routines that work on them. All matrices are column-major.
template <class T>
class Compact {
 public:
  using Scalar = decltype(by_cblas_rule(T()));
  struct Shape {
    int64_t rows = 0, cols = 0;
  };

  // One group of the batch, in one thread's memory.
  class Group {
   public:
    void* packed(int operand) const { return packed_[operand].get(); }
    // `matrices` is the group's first one.
    void pack(int operand, const T* matrices) { move(owner_->pack_, operand, const_cast<T*>(matrices)); }
    void unpack(int operand, T* matrices) { move(owner_->unpack_, operand, matrices); }
    // The group's first matrix among the whole batch's.
    T* in(int operand, void* batch) const { return static_cast<T*>(batch) + first * owner_->elements(operand); }

    int64_t first = 0;
    int count = 0;
    int thread = 0;

   private:
    friend class Compact;

    template <class Move>
    void move(Move* routine, int operand, T* matrices) {
      const auto rows = static_cast<int>(owner_->shapes_[operand].rows);
      const auto cols = static_cast<int>(owner_->shapes_[operand].cols);
      for (int item = 0; item < count; ++item) pointers_[item] = matrices + item * owner_->elements(operand);
      routine(kColMajor, rows, cols, pointers_.data(), rows, packed(operand), rows, owner_->format, count);
    }

    const Compact* owner_ = nullptr;
    std::array<std::shared_ptr<std::byte>, 3> packed_;
    std::vector<T*> pointers_;
  };

  Compact(const Library& mkl, Type type, int64_t count, const std::array<Shape, 3>& shapes, int threads)
      : format(mkl.get<int()>("mkl_get_format_compact")()), count_(count), shapes_(shapes), groups_(threads) {
    const auto bind = [&]<class Function>(Function*& function, const char* name) {
      function = mkl.get<Function>("mkl_" + blas_letter(type) + name + "_compact");
    };
    bind(pack_, "gepack");
    bind(unpack_, "geunpack");
    bind(potrf, "potrf");
    bind(trsm, "trsm");
    bind(gemm, "gemm");
    constexpr int64_t kMostLanes = 16;
    const int64_t lanes_bytes = kMostLanes * narrow(elements(0) + elements(1) + elements(2)) * sizeof(T);
    group_size = kMostLanes * std::max<int64_t>(1, (32 << 10) / lanes_bytes);
    for (Group& group : groups_) {
      for (const int operand : {0, 1, 2})
        group.packed_[operand] = scratch_memory(group_size * elements(operand) * sizeof(T));
      group.pointers_.resize(group_size);
    }
  }

  template <class Run>
  void for_each_group(const Run& run) {
    const auto threads = static_cast<int>(groups_.size());
    in_parallel((count_ + group_size - 1) / group_size, threads, [&](int64_t first, int64_t last, int thread) {
      Group& group = groups_[thread];
      group.owner_ = this;
      group.thread = thread;
      for (group.first = first * group_size; group.first < last * group_size; group.first += group_size) {
        group.count = static_cast<int>(std::min(group_size, count_ - group.first));
        run(group);
      }
    });
  }

  int format;
  int64_t group_size;
  void (*potrf)(int, int, int, void*, int, int*, int, int);
  void (*trsm)(int, int, int, int, int, int, int, Scalar, void*, int, void*, int, int, int);
  void (*gemm)(int, int, int, int, int, int, Scalar, void*, int, void*, int, Scalar, void*, int, int, int);

 private:
  int64_t elements(int operand) const { return shapes_[operand].rows * shapes_[operand].cols; }

  int64_t count_;
  std::array<Shape, 3> shapes_;
  std::vector<Group> groups_;
  void (*pack_)(int, int, int, T**, int, void*, int, int, int);
  decltype(pack_) unpack_;
};

}  // namespace bench
