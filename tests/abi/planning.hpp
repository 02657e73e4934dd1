#pragma once

#include <functional>
#include <string>

#include "tests/abi/refused.hpp"
#include "tests/support/library.hpp"

namespace sheaf::test {

inline constexpr int64_t kHuge = int64_t{1} << 62;

// Each call spoils a copy of a valid descriptor.
template <class Descriptor>
class Planning {
 public:
  using Create = sheaf_status (*)(sheaf_handle*, const Descriptor*, sheaf_plan**);

  Planning(Create create, const Descriptor& valid) : create_(create), valid_(valid) {}

  void refuses(const std::string& argument, const std::function<void(Descriptor&)>& spoil) const {
    Descriptor desc = valid_;
    spoil(desc);
    refuses(argument, handle_.get(), &desc);
  }

  void check_common_rules(uint32_t own_flags) const {
    refuses("handle", nullptr, &valid_);
    refuses("desc", handle_.get(), nullptr);
    check_refused(create_(handle_.get(), &valid_, nullptr), "plan");
    for (uint32_t flag = 1; flag != 0; flag <<= 1) {
      if ((flag & own_flags) == 0) refuses("flags", [&](Descriptor& desc) { desc.flags = flag; });
    }
    for (const size_t size : {size_t{0}, sizeof(Descriptor) - 1, sizeof(Descriptor) - 8}) {
      refuses("struct_size", [&](Descriptor& desc) { desc.struct_size = size; });
    }

    struct {
      Descriptor desc;
      unsigned char later_fields[16];
    } grown{valid_, {}};
    grown.desc.struct_size = sizeof grown;
    sheaf_plan* plan = nullptr;
    CHECK(create_(handle_.get(), &grown.desc, &plan) == SHEAF_OK);
    sheaf_plan_destroy(plan);
    grown.later_fields[15] = 1;
    refuses("struct_size", handle_.get(), &grown.desc);
  }

  // `batch` has several matrices of several rows and columns.
  void check_batch(const std::string& name, sheaf_matrix_batch Descriptor::*batch, bool written) const {
    using Batch = sheaf_matrix_batch;
    const auto refuses_value = [&](const std::string& argument, auto field, auto value) {
      refuses(argument, [&](Descriptor& desc) { desc.*batch.*field = value; });
    };
    for (const int32_t dtype : {0, 10, 17, +SHEAF_LOWER}) refuses_value(name + ".dtype", &Batch::dtype, dtype);
    refuses_value(name + ".addressing", &Batch::addressing, 1);
    for (const int64_t extent : {-1, 0, 1}) {
      refuses_value(name + ".count", &Batch::count, extent);
      refuses_value(name + ".rows", &Batch::rows, extent);
    }
    refuses_value(name + ".cols", &Batch::cols, -1);
    for (const int64_t stride : {int64_t{0}, kHuge, -kHuge, INT64_MIN}) {
      refuses_value("batch_stride", &Batch::batch_stride, stride);
      refuses_value("row_stride", &Batch::row_stride, stride);
      refuses_value("col_stride", &Batch::col_stride, stride);
    }
    if (!written) return;
    refuses_value("batch_stride", &Batch::batch_stride, (valid_.*batch).batch_stride - 1);
    refuses_value("row_stride", &Batch::row_stride, 1 - (valid_.*batch).row_stride);
  }

 private:
  void refuses(const std::string& argument, sheaf_handle* handle, const Descriptor* desc) const {
    auto* plan = reinterpret_cast<sheaf_plan*>(handle_.get());
    check_refused(create_(handle, desc, &plan), argument);
    CHECK(plan == nullptr);
  }

  HandlePtr handle_ = open_handle();
  Create create_;
  Descriptor valid_;
};

}  // namespace sheaf::test
